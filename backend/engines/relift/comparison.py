"""The claim check's trainings: every method on each mix of tasks, at ReLIFT's budget.

An item is a mix. Each seed draws its own questions to train on and to test on.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.models import digit_tasks
from backend.core.models.rollouts import VerifiableQuestion
from backend.core.stats import pairing
from backend.core.stats.design import Metric, Scores, SeedValues, Weights, mean
from backend.core.stats.scorebook import Options, ScoreRequest
from backend.engines.relift import digit_training, findings
from backend.engines.relift.baselines import MixedLossLearner
from backend.engines.relift.evaluation import TIERS, TieredTestSet
from backend.engines.relift.method import ReliftLearner, ReliftRecipe
from backend.engines.relift.spec import UNREACHABLE_SHARES

BATCH_QUESTIONS, ROLLOUTS, THRESHOLD, TEST_SAMPLES = 20, 8, 10, 4
SFT_STEP_TIME = 0.3  # in RL steps, as `python -m benchmarks relift` measures it
# The measures of a run. For each tier, its share of the questions, and that times its accuracy.
ACCURACY, UNFAMILIAR, DEMONSTRATIONS = range(3)
TIER_SHARE = {name: 3 + i for i, name in enumerate(TIERS)}
TIER_RIGHT = {name: 7 + i for i, name in enumerate(TIERS)}


def in_tiers(*tiers: str) -> Metric:
    """The accuracy on the questions of these tiers, pooled over the mixes."""

    def accuracy(scores: Scores, weights: Weights) -> SeedValues:
        right, share = (
            mean(scores[..., [measure[tier] for tier in tiers]].sum(-1), weights)
            for measure in (TIER_RIGHT, TIER_SHARE)
        )
        return np.divide(right, share, out=np.full_like(right, np.nan), where=share > 0)

    return accuracy


@dataclass(frozen=True)
class ReliftBudget:
    """What ReLIFT spent: for each of its iterations, whether it took a supervised step."""

    supervised: tuple[bool, ...]

    @property
    def time(self) -> float:
        """Its time, in RL steps."""
        return len(self.supervised) + SFT_STEP_TIME * sum(self.supervised)


Batches = Iterator[list[VerifiableQuestion]]


def batches(seed: int, unreachable: float, purpose: str) -> Batches:
    """Draw batches of training questions without end, each in a random order."""
    rng = pairing.stream(seed, purpose)
    while True:
        drawn = digit_tasks.questions(BATCH_QUESTIONS, unreachable, rng)
        yield [drawn[i] for i in rng.permutation(BATCH_QUESTIONS)]


# Each hybrid takes RL's questions from `asked`. Any that it is taught beforehand are from `taught`.
def _sft_first_at_equal_demonstrations(
    learner: MixedLossLearner, asked: Batches, taught: Batches, budget: ReliftBudget
) -> None:
    for _ in range(sum(budget.supervised)):
        learner.ft_step(next(taught)[: learner.recipe.threshold])
    for _ in budget.supervised:
        learner.rl_step(next(asked))


def _mixed_loss_at_equal_demonstrations(
    learner: MixedLossLearner, asked: Batches, taught: Batches, budget: ReliftBudget
) -> None:
    demonstrations = learner.recipe.threshold * sum(budget.supervised)
    so_far = np.linspace(0, demonstrations, len(budget.supervised) + 1).round()
    for before, after in pairwise(so_far):
        batch = next(asked)
        learner.mixed_step(batch, batch[: int(after - before)])


def _random_buffer(
    learner: MixedLossLearner, asked: Batches, taught: Batches, budget: ReliftBudget
) -> None:
    """Take ReLIFT's supervised steps when it did, but on questions of any difficulty."""
    for supervised in budget.supervised:
        learner.rl_step(batch := next(asked))
        learner.ft_step(batch[: learner.recipe.threshold] if supervised else [])


def _sft_first_in_equal_time(
    learner: MixedLossLearner, asked: Batches, taught: Batches, budget: ReliftBudget
) -> None:
    """Give a quarter of the time to SFT, which is then about one step for each of RL's."""
    for _ in range(round(budget.time / 4 / SFT_STEP_TIME)):
        learner.ft_step(next(taught))
    for _ in range(round(budget.time * 3 / 4)):
        learner.rl_step(next(asked))


def _mixed_loss_in_equal_time(
    learner: MixedLossLearner, asked: Batches, taught: Batches, budget: ReliftBudget
) -> None:
    for _ in range(round(budget.time / (1 + SFT_STEP_TIME))):
        learner.iterate(next(asked))


HYBRIDS: dict[str, Callable[[MixedLossLearner, Batches, Batches, ReliftBudget], None]] = {
    findings.SFT_FIRST_EQUAL_DEMOS: _sft_first_at_equal_demonstrations,
    findings.MIXED_LOSS_EQUAL_DEMOS: _mixed_loss_at_equal_demonstrations,
    findings.RANDOM_EQUAL_DEMOS: _random_buffer,
    findings.SFT_FIRST_EQUAL_TIME: _sft_first_in_equal_time,
    findings.MIXED_LOSS_EQUAL_TIME: _mixed_loss_in_equal_time,
}


@dataclass
class ReliftComparison:
    """Trains and tests one method at a time. The hybrids match ReLIFT with `relift_options`."""

    iterations: int
    relift_options: Options
    _budgets: dict[str, ReliftBudget] = field(default_factory=dict)
    _test_sets: dict[tuple[int, float], TieredTestSet] = field(default_factory=dict)

    def measures(self, request: ScoreRequest) -> Steps[list[list[float]]]:
        """The scorer: a row of measures for each mix."""
        rows = []
        for item in request.items:
            yield Progress(message=f"Training {request.method}")
            mix = request.seed, UNREACHABLE_SHARES[item]
            learner = self.train(request.method, *mix, request.options)
            if mix not in self._test_sets:
                self._test_sets[mix] = digit_training.held_out_set(mix[1], request.seed)
            rows.append(_measured(learner, self._test_sets[mix]))
        return rows

    def train(self, name: str, seed: int, unreachable: float, options: Options) -> ReliftLearner:
        """Train a method from the base model."""
        rates = options.get("rl_rate", 0), options.get("sft_rate", 0)
        recipe = ReliftRecipe(ROLLOUTS, THRESHOLD, *rates)
        start = digit_tasks.load(), digit_tasks.TASK, recipe, seed
        asked = batches(seed, unreachable, "questions")
        if name in HYBRIDS:
            hybrid = MixedLossLearner(*start, options.get("sft_weight", 0))
            taught = batches(seed, unreachable, "demonstrations")
            HYBRIDS[name](hybrid, asked, taught, self.budget(seed, unreachable))
            return hybrid
        learner = ReliftLearner(*start)
        if name == findings.RELIFT:
            supervised = [learner.iterate(next(asked))["tuned"] for _ in range(self.iterations)]
            self._budgets[repr((seed, unreachable, options))] = ReliftBudget(tuple(supervised))
        elif name != findings.UNTRAINED:
            step = {findings.RL: learner.rl_step, findings.SFT: learner.ft_step}[name]
            for _ in range(self.iterations):
                step(next(asked))
        return learner

    def budget(self, seed: int, unreachable: float) -> ReliftBudget:
        """What ReLIFT spends with this seed. It is trained to find out, unless it just was."""
        if (key := repr((seed, unreachable, self.relift_options))) not in self._budgets:
            self.train(findings.RELIFT, seed, unreachable, self.relift_options)
        return self._budgets[key]


def _measured(learner: ReliftLearner, test_set: TieredTestSet) -> list[float]:
    found = test_set.accuracies(learner.model, TEST_SAMPLES)
    shares = np.array(list(test_set.sizes.values())) / sum(test_set.sizes.values())
    by_tier = [found[tier] or 0 for tier in ("easy", "medium", "hard", "hardest")]
    overall = [found["accuracy"], found["unfamiliar"], learner.demonstrations]
    return [*overall, *shares, *(shares * by_tier)]
