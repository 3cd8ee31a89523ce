"""Several methods training the small transformer side by side, on the same questions."""

from collections.abc import Iterator, Sequence

from backend.core.models import digit_tasks
from backend.core.stats import pairing
from backend.engines.relift import baselines
from backend.engines.relift.evaluation import TieredTestSet
from backend.engines.relift.method import ReliftLearner
from backend.engines.relift.outputs import ReliftIteration
from backend.engines.relift.spec import METHODS, ReliftTrainSettings

BATCH_QUESTIONS, TEST_QUESTIONS = 32, 128
RL_LEARNING_RATE, FT_LEARNING_RATE = 3e-4, 2e-3


def held_out_set(unseen: float, seed: int) -> TieredTestSet:
    """Draw held-out and unfamiliar questions, in the same mix of tasks as the training ones."""
    rng = pairing.stream(seed, "held out")
    questions = digit_tasks.questions(TEST_QUESTIONS, unseen, rng, "held out")
    unfamiliar = digit_tasks.questions(TEST_QUESTIONS, unseen, rng, "unfamiliar")
    return TieredTestSet(digit_tasks.load(), digit_tasks.TASK, questions, seed, unfamiliar)


def train(
    settings: ReliftTrainSettings, names: Sequence[str] = tuple(METHODS)
) -> Iterator[tuple[int, dict[str, ReliftLearner], dict[str, ReliftIteration]]]:
    """After each iteration, yield its number, the learners, and what each learner did in it."""
    learners = {
        name: baselines.make_learner(
            name,
            digit_tasks.load(),
            digit_tasks.TASK,
            settings,
            iterations=settings.iterations,
            threshold=settings.threshold,
            rl_learning_rate=RL_LEARNING_RATE,
            ft_learning_rate=FT_LEARNING_RATE,
        )
        for name in names
    }
    rng = pairing.stream(settings.seed, "questions")
    for iteration in range(1, settings.iterations + 1):
        batch = digit_tasks.questions(BATCH_QUESTIONS, settings.unseen, rng, errors=settings.errors)
        reports = {name: learner.iterate(batch) for name, learner in learners.items()}
        yield iteration, learners, reports
