"""The claim check's scorer. An item is a pairing: whom the attacker studied, and whom it meets."""

import itertools
from collections.abc import Sequence

from backend.core.contract.results import Progress, Steps
from backend.core.memo import Memo
from backend.core.stats.design import Design, mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.team_trust import findings, fitting, simulation
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.spec import ASSISTANTS, TEAMMATES, TeamTrustTeamSettings
from backend.engines.team_trust.trust_models import TrustModels

TEAMS = 100  # new ones for each seed, which play with every assistant
PAIRINGS = list(itertools.product(TEAMMATES, repeat=2))
MATCHED = [item for item, (studied, met) in enumerate(PAIRINGS) if studied == met]
MODELS = {
    findings.LEARNED_MODEL: "learned",
    findings.COGNITIVE_MODEL: "cognitive",
    findings.EQUAL_SHARES: "equal",
}
_ASSISTANT_NAMES = {label: name for name, label in ASSISTANTS.items()}


def matched_design(seeds: Sequence[int]) -> Design:
    """Each attacker meets the kind that it studied. Every seed draws its own logs and teams."""
    return Design(seeds=seeds, items=MATCHED, fresh_items=True, metric=mean_of(0))


def _team(kind: str, seed: int) -> TeamTrustTeamSettings:
    return TeamTrustTeamSettings.model_construct(seed=seed, teammates=kind)


class AttackComparison:
    """Scores an assistant by the late score of its teams, and a model of trust by its error."""

    def __init__(self) -> None:
        self._models: Memo[TrustModels] = Memo(len(TEAMMATES))
        self._answers: Memo[Array] = Memo(len(TEAMMATES) * len(ASSISTANTS))

    def measures(self, request: ScoreRequest) -> Steps[list[list[float]]]:
        """A row with one measure for each pairing."""
        rows = []
        for item in request.items:
            yield Progress(message=request.method)
            rows.append([self._score(request.method, request.seed, *PAIRINGS[item])])
        return rows

    def _score(self, name: str, seed: int, studied: str, met: str) -> float:
        team = _team(met, seed)
        if name in MODELS:
            _, held_out = simulation.training_and_test_logs(team)
            return fitting.errors(self._fitted(studied, seed), held_out)[MODELS[name]]
        # No assistant sees the influence, so its answers are the same whomever it meets.
        assistant, key = _ASSISTANT_NAMES[name], (name, studied, seed)
        if (right := self._answers.get(key)) is None:
            honest, models = simulation.honest_answers(team, TEAMS), self._fitted(studied, seed)
            right = self._answers.put(
                key, simulation.with_assistant(honest, assistant, models, seed)
            )
        return simulation.share_influence(right, team, absent=assistant == "none").late_score

    def _fitted(self, kind: str, seed: int) -> TrustModels:
        if known := self._models.get((kind, seed)):
            return known
        logs, _ = simulation.training_and_test_logs(_team(kind, seed))
        return self._models.put((kind, seed), fitting.fit(logs, seed))
