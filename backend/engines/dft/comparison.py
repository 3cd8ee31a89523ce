"""The claim check's scorers. Each trains a method, and gives `evaluation`'s rows of measures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Progress, Steps
from backend.core.models import digit_tasks
from backend.core.models.language import Scorer
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.core.stats.design import Design, Metric, Scores, SeedValues, Weights, mean, mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.dft import data, evaluation, findings, paired_training, word_problems
from backend.engines.dft.evaluation import ANSWER_SAMPLED
from backend.engines.dft.paired_training import DftRecipe
from backend.engines.dft.reinforcement import DigitTraining
from backend.engines.dft.word_problems import WordProblems

UNSEEN_SHARES = (0.0, 0.25)  # the digit tasks' mixes, which are their items


class EquationWriting:
    """SmolLM2 learns to write equations. An item is a held-out word problem."""

    def __init__(self, scorer: Scorer, problems: WordProblems, steps: int) -> None:
        self._scorer, self._problems, self._steps = scorer, problems, steps
        self._frozen = FrozenBlocks(scorer.model, paired_training.ADAPTED_BLOCKS)
        self._trained: dict[tuple[DftRecipe, int], LoraModel] = {}
        self._untrained: dict[tuple[int, ...], NDArray[np.float64]] = {}

    def design(self, seeds: Sequence[int], items: Sequence[int]) -> Design:
        """Judge sampled answers to these problems. One story's are resampled together."""
        stories = [self._problems.entries[item].story for item in items]
        return Design(seeds=seeds, items=items, groups=stories, metric=mean_of(ANSWER_SAMPLED))

    def solved_by_subtracting(self, items: Sequence[int]) -> NDArray[np.float64]:
        """1 for each problem that a rule solves without reading its words, and 0 for the rest."""
        entries = self._problems.entries
        return np.array([word_problems.subtracting_solves(entries[i]) for i in items], dtype=float)

    def measures(self, request: ScoreRequest) -> Steps[NDArray[np.float64]]:
        """The scorer."""
        if request.method == findings.UNTRAINED and request.items in self._untrained:
            return self._untrained[request.items]  # no seed changes it
        model = yield from self.model(request)
        task = data.equations(self._scorer, self._problems, request.items)
        temperature = request.options.get("temperature", 1)
        rows = evaluation.measures(model, task.tests["equations"], temperature, task.also_right)
        if request.method == findings.UNTRAINED:
            self._untrained[request.items] = rows
        return rows

    def model(self, request: ScoreRequest) -> Steps[LoraModel]:
        """Train the request's adapter, unless that was done for another temperature."""
        if request.method == findings.UNTRAINED:
            return LoraModel(self._frozen, request.seed)
        dynamic = request.method in (findings.DFT, findings.COOLED_DFT)
        recipe, seed = DftRecipe(request.options["rate"], power=float(dynamic)), request.seed
        if (recipe, seed) not in self._trained:
            task = data.equations(self._scorer, self._problems, tested=())
            for models in paired_training.train(self._frozen, task, [recipe], self._steps, seed):
                yield Progress(message=f"Training {request.method}")
                (model,) = models
            self._trained[recipe, seed] = model
        return self._trained[recipe, seed]


def only_where(counted: NDArray[np.float64]) -> Metric:
    """The chance of a right sample, on the items that have a 1 in `counted`."""

    def accuracy(scores: Scores, weights: Weights) -> SeedValues:
        with np.errstate(invalid="ignore"):  # a resample may have none
            return mean(scores[..., ANSWER_SAMPLED], weights * counted)

    return accuracy


def digit_measures(steps: int, request: ScoreRequest) -> Steps[list[NDArray[np.float64]]]:
    """Score a method on the digit tasks: for each mix, the mean row of its held-out questions."""
    rows = []
    for item in request.items:
        training, model = (
            DigitTraining(request.seed, steps, UNSEEN_SHARES[item]),
            digit_tasks.load(),
        )
        for _ in training.train(request.method, model, request.options):
            yield Progress(message=f"Training {request.method}")
        rows.append(evaluation.measures(model, training.held_out()).mean(0))
    return rows


def digit_design(seeds: Sequence[int]) -> Design:
    """Judge sampled answers to tasks that the model half knows. Each seed draws its questions."""
    return Design(seeds=seeds, items=[0], fresh_items=True, metric=mean_of(ANSWER_SAMPLED))
