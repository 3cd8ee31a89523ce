"""`relift.train`: five methods train the small transformer, and then answer a question."""

import math
from dataclasses import replace

from safetensors.torch import save

from backend.core.contract.results import Progress, Steps
from backend.core.contract.rows import AnswerRow, file_row
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import digit_tasks, generation
from backend.core.models.rollouts import VerifiableQuestion
from backend.core.models.tuning import TrainableModel
from backend.engines.relift import digit_training, evaluation
from backend.engines.relift.outputs import ReliftBufferRow, TrainOutcome
from backend.engines.relift.spec import METHODS, ReliftTrainSettings

TEST_SAMPLES = 4  # for each held-out question
EVALUATIONS = 10
_Trained = tuple[TrainOutcome, dict[str, TrainableModel]]
_last_training: Memo[_Trained] = Memo(1)  # so that a new question needs no new training


def _train(settings: ReliftTrainSettings) -> Steps[_Trained]:
    last = settings.iterations
    test_set = digit_training.held_out_set(settings.unseen, settings.seed)
    untrained = test_set.accuracies(digit_tasks.load(), TEST_SAMPLES)
    curve = [evaluation.curve_row("Untrained", 0, 0, untrained)]
    buffer: list[ReliftBufferRow] = []
    for iteration, learners, reports in digit_training.train(settings):
        buffer.append({"iteration": iteration, **reports["relift"]})
        evaluated = iteration in (1, last) or iteration % math.ceil(last / EVALUATIONS) == 0
        if evaluated:
            for name, learner in learners.items():
                accuracies = test_set.accuracies(learner.model, TEST_SAMPLES)
                used = learner.demonstrations
                curve.append(evaluation.curve_row(METHODS[name], iteration, used, accuracies))
            outcome = evaluation.training_outcome(curve, buffer, test_set, digit_tasks.SOURCE)
        yield Progress(
            message=f"Iteration {iteration} of {last}",
            fraction=iteration / last,
            partial=outcome if evaluated else None,
        )
    return outcome, {METHODS[name]: learner.model for name, learner in learners.items()}


def _answer(name: str, model: TrainableModel, question: VerifiableQuestion) -> AnswerRow:
    task = digit_tasks.TASK
    (ids,) = generation.complete(model.model, [question.prompt], task.max_tokens, ends=task.ends)
    answer = digit_tasks.as_text(ids)
    return AnswerRow(
        method=name, prompt=question.text, answer=answer, right=answer == question.answer
    )


def run(settings: ReliftTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train, then put the visitor's question to each model."""
    question = digit_tasks.parse(settings.ask)
    outcome, trained = yield from _last_training.through(settings.without("ask"), _train(settings))
    models = {"Untrained": digit_tasks.load()} | trained
    relift = models["ReLIFT"].model
    weights = save(relift.state_dict(), {"config": relift.config.to_json_string()})
    tables = outcome.tables.copy()
    tables["answers"] = [_answer(name, model, question) for name, model in models.items()]
    tables["files"] = [file_row("ReLIFT's weights", "relift.safetensors", weights)]
    return replace(outcome, tables=tables)
