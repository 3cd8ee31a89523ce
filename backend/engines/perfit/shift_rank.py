"""Scores the low-rank finding: how much of a user's shift the other users' directions hold."""

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.models.language import Scorer
from backend.core.stats import pairing
from backend.core.stats.design import Metric, mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.perfit import baselines, findings, geometry
from backend.engines.perfit.data import PersonalisationTask
from backend.engines.perfit.geometry import Array
from backend.engines.perfit.spec import PerfitTrainSettings

CONTEXTS = (findings.OWN_HISTORY, findings.RANDOM_TEXT, findings.OTHERS_ITEMS)
LAYER, RANK = PerfitTrainSettings().layer, PerfitTrainSettings().personal
HIGHEST_RANK = 16
# A user's row has the share at every rank, for each of these pairs of a layer and `centred`.
VIEWS = ((LAYER, True), (LAYER, False), (1, True), (5, True))


def share(rank: int = RANK, layer: int = LAYER, centred: bool = True) -> Metric:
    """The mean share of a user's shift that lies in so many directions."""
    return mean_of(VIEWS.index((layer, centred)) * HIGHEST_RANK + rank - 1)


class ShiftRank:
    """Measures every user's shifts once. A method is one of the `CONTEXTS`, or the planted one."""

    def __init__(
        self, scorer: Scorer, task: PersonalisationTask, contexts: baselines.RetrievedContexts
    ) -> None:
        self._scorer, self._task, self._contexts = scorer, task, contexts
        self._shifts: dict[int, Array] = {}

    def shifts(self, seed: int) -> Steps[Array]:
        """Every shift: (contexts, users, blocks, width). The seed draws the other two contexts."""
        if seed not in self._shifts:
            scorer, users, labels = self._scorer, self._task.users, self._task.labels
            shown = [[baselines.demonstration(scorer, labels, i) for i in u.history] for u in users]
            shifts = []
            for i, user in enumerate(users):
                yield Progress(
                    message=f"Measuring the shift of {user.name}", fraction=i / len(users)
                )
                contexts, states = yield from self._contexts.of(user)
                strangers = [item for j, items in enumerate(shown) if j != i for item in items]
                shifts.append(baselines.shifts(scorer, user, contexts, states, seed, strangers))
            self._shifts[seed] = np.stack(shifts, 1)
        return self._shifts[seed]

    def measures(self, request: ScoreRequest) -> Steps[list[Array]]:
        """A row of shares for each user."""
        by_context = dict(zip(CONTEXTS, (yield from self.shifts(request.seed)), strict=True))
        by_context[findings.PLANTED] = _planted(by_context[findings.RANDOM_TEXT], request.seed)
        shifts, users = by_context[request.method], list(self._task.numbered)
        return [
            np.concatenate(
                [
                    geometry.held_out(
                        shifts[:, layer - 1], users.index(item), HIGHEST_RANK, centred
                    )
                    for layer, centred in VIEWS
                ]
            )
            for item in request.items
        ]


def _planted(shifts: Array, seed: int) -> Array:
    """Move the users along one direction, by about as much as they differ already."""
    rng, (users, _, width) = pairing.stream(seed, "planted direction"), shifts.shape
    direction = rng.normal(size=width) / width**0.5
    sizes = np.sqrt(shifts.var(0).sum(-1, keepdims=True))  # (blocks, 1)
    return np.asarray(shifts + rng.normal(size=(users, 1, 1)) * sizes * direction)
