"""`dft.claim` on a user's examples."""

import functools

from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import tuning
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.core.stats.design import Metric, Scores, mean, mean_of
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.dft import data, evaluation, paired_training
from backend.engines.dft.data import FineTuningTask
from backend.engines.dft.findings import DFT, ON_OWN_DATA, SFT, UNTRAINED
from backend.engines.dft.paired_training import DftRecipe
from backend.engines.dft.spec import DftClaimSettings

RATE = "learning rate"
QUICK_PROMPTS = 60


def _per_token(measure: int) -> Metric:
    """A measure that is summed over a response's tokens, as each response's mean."""
    return lambda scores, weights: mean(
        scores[..., measure] / scores[..., evaluation.TOKENS], weights
    )


def run(settings: DftClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune each method's learning rate, and judge sampled responses to other prompts."""
    scorer = yield from tuning.load(settings.model)
    rows, notes = data.read(scorer, upload, settings)
    prompts, examples = zip(*rows, strict=True)
    split = FileSplit.of(prompts, "prompt", settings, QUICK_PROMPTS)
    train = [examples[row] for row in split.train]
    task = FineTuningTask(train, {}, data.USERS_BATCH, data.QUESTION, "", upload.source)
    frozen = FrozenBlocks(scorer.model, paired_training.ADAPTED_BLOCKS)

    @functools.cache
    def untrained(items: tuple[int, ...]) -> Scores:
        return evaluation.measures(LoraModel(frozen, 0), [examples[row] for row in items])

    def measures(request: ScoreRequest) -> Steps[Scores]:
        if request.method == UNTRAINED:
            return untrained(request.items)
        recipes = [DftRecipe(request.options[RATE], power=float(request.method == DFT))]
        for models in paired_training.train(
            frozen, task, recipes, settings.own_steps, request.seed, settings.rank
        ):
            yield Progress(message=f"Training {request.method}")
            (model,) = models
        return evaluation.measures(model, [examples[row] for row in request.items])

    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    book, rate = Scorebook(measures), TunedOption(RATE, paired_training.LEARNING_RATE)
    tokens = _per_token(evaluation.TOKENS_SAMPLED)
    yield from check.tune(book, {DFT: rate, SFT: rate}, split.tuning, tokens)
    study = check.study(book, check.design(split.test, split.groups_of(split.test)))
    by_response = study.measuring(
        mean_of(evaluation.ANSWER_SAMPLED), {"by top guesses": mean_of(evaluation.ANSWER_TOP)}
    )
    by_token = study.measuring(tokens, {"by top guesses": _per_token(evaluation.TOKENS_TOP)})
    return (yield from check.test(dict(zip(ON_OWN_DATA, (by_response, by_token), strict=True))))
