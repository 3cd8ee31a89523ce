"""`relift.claim` on a user's questions."""

from collections.abc import Iterator
from itertools import islice

from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import rollouts, tuning
from backend.core.models.language import Scorer
from backend.core.models.rollouts import VerifiableQuestion
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.core.stats import pairing
from backend.core.stats.design import Scores
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.relift import questions
from backend.engines.relift.baselines import MixedLossLearner
from backend.engines.relift.comparison import HYBRIDS, ReliftBudget
from backend.engines.relift.findings import (
    ON_OWN_DATA,
    RELIFT,
    RL,
    SFT,
    SFT_FIRST_EQUAL_DEMOS,
    UNTRAINED,
)
from backend.engines.relift.method import ReliftLearner, ReliftRecipe
from backend.engines.relift.spec import ReliftClaimSettings

RATE = "learning rate"
ROLLOUTS, THRESHOLD, TEST_SAMPLES, QUICK_QUESTIONS = 4, 4, 4, 24


class _OwnQuestions:
    """Trains any method on the `train` rows. The hybrid matches ReLIFT at its tuned rate."""

    def __init__(
        self,
        scorer: Scorer,
        asked: list[VerifiableQuestion],
        train: list[int],
        settings: ReliftClaimSettings,
        check: OwnDataCheck,
    ) -> None:
        self._asked, self._settings, self._tuning = asked, settings, check.tuning
        self._task, self._train = questions.task_of(scorer, asked), [asked[row] for row in train]
        self._frozen = FrozenBlocks(scorer.model, questions.ADAPTED_BLOCKS)
        self._budgets: dict[tuple[int, float], ReliftBudget] = {}

    def measures(self, request: ScoreRequest) -> Steps[Scores]:
        """The share of each question's sampled answers that are right."""
        model = yield from self._trained(request.method, request.seed, request.options.get(RATE, 0))
        tested, rng = (
            [self._asked[row] for row in request.items],
            rollouts.generator(request.seed, "exam"),
        )
        _, rewards = rollouts.roll_out(model, self._task, tested, TEST_SAMPLES, rng)
        return rewards.mean(1, keepdim=True).double().numpy()

    def _batches(self, seed: int, purpose: str) -> Iterator[list[VerifiableQuestion]]:
        for drawn in pairing.batches(len(self._train), questions.BATCH_QUESTIONS, seed, purpose):
            yield [self._train[i] for i in drawn]

    def _trained(self, name: str, seed: int, rate: float) -> Steps[LoraModel]:
        model = LoraModel(self._frozen, seed, self._settings.rank)
        start = model, self._task, ReliftRecipe(ROLLOUTS, THRESHOLD, rate, rate), seed
        asked = self._batches(seed, "questions")
        if name in HYBRIDS:
            if (key := (seed, self._tuning.options(RELIFT)[RATE])) not in self._budgets:
                yield from self._trained(RELIFT, *key)
            yield Progress(message=f"Training {name}")
            taught = map(self._task.with_right_demonstration, self._batches(seed, "demonstrations"))
            HYBRIDS[name](MixedLossLearner(*start, 0), asked, taught, self._budgets[key])
            return model
        learner, supervised = ReliftLearner(*start), []
        for batch in islice(asked, 0 if name == UNTRAINED else self._settings.own_rounds):
            yield Progress(message=f"Training {name}")
            if name == RELIFT:
                supervised.append(learner.iterate(batch)["tuned"])
            elif name == RL:
                learner.rl_step(batch)
            else:
                learner.ft_step(self._task.with_right_demonstration(batch))
        if name == RELIFT:
            self._budgets[seed, rate] = ReliftBudget(tuple(supervised))
        return model


def run(settings: ReliftClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune each method's learning rate, and judge sampled answers to other questions."""
    scorer = yield from tuning.load(settings.model)
    asked, notes = questions.read(scorer, upload, settings)
    split = FileSplit.of([one.text for one in asked], "question", settings, QUICK_QUESTIONS)
    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    book = Scorebook(_OwnQuestions(scorer, asked, split.train, settings, check).measures)
    rate = TunedOption(RATE, questions.RL_LEARNING_RATE)
    options = dict.fromkeys((RELIFT, SFT_FIRST_EQUAL_DEMOS, RL, SFT), rate)
    yield from check.tune(book, options, split.tuning)
    study = check.study(book, check.design(split.test, split.groups_of(split.test)))
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
