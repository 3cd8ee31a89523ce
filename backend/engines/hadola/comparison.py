"""The claim check's scorer. An item is one of a hundred equal blocks of the test set."""

from collections.abc import Sequence

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.stats.design import Design, mean_of
from backend.core.stats.scorebook import Options, ScoreRequest
from backend.engines.hadola import findings, reports, thirds
from backend.engines.hadola.learners import FIT_RATE, SeedLearner
from backend.engines.hadola.linear_model import Array
from backend.engines.hadola.spec import HadolaLoopSettings
from backend.engines.hadola.votes import AnnotatedTask

ACCURACY, KL = range(2)  # a block's measures
BLOCKS = 100
TEMPERATURE = "temperature"
PAPERS_DRAW = 0.01  # the share of the pool that the paper draws in a round
_SEEDLESS = (findings.ALL, findings.SFT_ON_ALL, findings.COMMONEST)


def on_blocks(seeds: Sequence[int]) -> Design:
    """The design that judges HU-accuracy. A seed draws the annotated items, and orders the rest."""
    return Design(seeds=seeds, items=range(BLOCKS), metric=mean_of(ACCURACY))


class HadolaComparison:
    """Trains any method on one task. A round draws the share `draw` of the pool."""

    def __init__(self, task: AnnotatedTask, draw: float) -> None:
        self.task, self._draw = task, draw
        self._measured: dict[str, Array] = {}

    def weights(self, name: str, seed: int, options: Options) -> Array:
        """Train a method. A temperature divides its weights, and so its logits."""
        settings = HadolaLoopSettings.model_construct(seed=seed, draw=self._draw)
        if name in (*findings.THIRDS, *findings.THIRDS_BY_ANSWER):
            return thirds.fit(name, self.task, settings.share, seed, options[FIT_RATE])
        trained = findings.SFT if name == findings.TEMPERED_SFT else name
        learner = SeedLearner(trained, self.task, settings, options)
        for _ in learner.rounds():
            pass
        return learner.weights / options.get(TEMPERATURE, 1)

    def measures(self, request: ScoreRequest) -> Steps[Array]:
        """The mean HU-accuracy and KL of each block."""
        name, seed = request.method, 0 if request.method in _SEEDLESS else request.seed
        if (key := repr((name, seed, request.options))) not in self._measured:
            yield Progress(message=f"Training “{name}”")
            scores = reports.item_scores(self.task, self.weights(name, seed, request.options))
            self._measured[key] = np.array([b.mean(0) for b in np.array_split(scores, BLOCKS)])
        return self._measured[key][list(request.items)]
