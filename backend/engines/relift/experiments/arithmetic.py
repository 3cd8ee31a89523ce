"""`relift.arithmetic`: one method tunes a language model, on arithmetic or a user's questions."""

from dataclasses import dataclass, replace

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import AnswerRow
from backend.core.contract.settings import Upload
from backend.core.models import generation, hub, language, tuning
from backend.core.models.rollouts import VerifiableQuestion
from backend.core.models.tuning import FrozenBlocks, LoraModel, cached_training
from backend.core.stats import pairing
from backend.engines.relift import baselines, evaluation
from backend.engines.relift.outputs import ArithmeticOutcome, ReliftBufferRow
from backend.engines.relift.questions import (
    ADAPTED_BLOCKS,
    BATCH_QUESTIONS,
    FT_LEARNING_RATE,
    LONGEST_ANSWER,
    RL_LEARNING_RATE,
    TEMPLATE,
    encode,
    read,
    task_of,
)
from backend.engines.relift.spec import METHODS, ReliftArithmeticSettings

TEST_SAMPLES = 8  # for each held-out question
_OPERAND_BOUNDS = ((10, 10), (10, 100), (100, 100))


def _arithmetic_questions(scorer: language.Scorer, seed: int) -> list[VerifiableQuestion]:
    """Draw sums and products of numbers with one or two digits, each question once."""
    rng = pairing.stream(seed, "arithmetic")
    answers = {}
    for i in range(400):
        a, b = sorted(int(rng.integers(2, bound)) for bound in _OPERAND_BOUNDS[i % 3])
        sign, value = ("+", a + b) if i % 2 else ("*", a * b)
        answers[f"What is {b} {sign} {a}?"] = str(value)
    return [encode(scorer, text, answer) for text, answer in answers.items()]


def _load_questions(
    scorer: language.Scorer, settings: ReliftArithmeticSettings, upload: Upload | None
) -> tuple[list[VerifiableQuestion], list[str], Source]:
    """Return the user's questions or else arithmetic ones, with notes and their source."""
    if upload is None:
        source = Source(name="Sums and products", kind="simulated")
        return _arithmetic_questions(scorer, settings.seed), [], source
    questions, notes = read(scorer, upload, settings)
    return questions, notes, upload.source


@dataclass(frozen=True)
class _ArithmeticAdapter:
    """What a training leaves, so that a new question needs no new training."""

    outcome: ArithmeticOutcome
    model: LoraModel
    default_question: str


def _train(
    scorer: language.Scorer, settings: ReliftArithmeticSettings, upload: Upload | None
) -> Steps[_ArithmeticAdapter]:
    seed, last = settings.seed, settings.rounds
    questions, notes, source = _load_questions(scorer, settings, upload)
    held_out = questions[: min(len(questions) // 5, settings.tested)]
    held_out_texts = {question.text for question in held_out}
    train = [question for question in questions if question.text not in held_out_texts]
    if not train:
        raise InputError("No question is left to train on once some are held out. Add others.")
    task = task_of(scorer, questions)
    if wrong := len(train) - len(task.with_right_demonstration(train)):
        notes.append(f"Solutions that do not end in their answer, and are never taught: {wrong}.")
    notes.append(
        f"The test has only {counted(len(held_out), 'held-out question')}: expect to see the "
        "mechanism, not a gain."
    )

    frozen = FrozenBlocks(scorer.model, ADAPTED_BLOCKS)
    model, batch = LoraModel(frozen, seed, settings.rank), settings.batch or BATCH_QUESTIONS
    learner = baselines.make_learner(
        settings.method,
        model,
        task,
        settings,
        iterations=last,
        threshold=batch,
        rl_learning_rate=settings.learning_rate or RL_LEARNING_RATE,
        ft_learning_rate=settings.learning_rate or FT_LEARNING_RATE,
    )
    batches = pairing.batches(len(train), batch, seed)
    buffer: list[ReliftBufferRow] = []
    for iteration in range(1, last + 1):
        report = learner.iterate([train[i] for i in next(batches)])
        buffer.append({"iteration": iteration, **report})
        partial: ArithmeticOutcome = Outcome(
            metrics={}, tables={"scores": [], "buffer": buffer}, notes=notes, data=[source]
        )
        yield Progress(
            message=f"Iteration {iteration} of {last}",
            fraction=iteration / (last + 4),  # the rest of the bar is for the test
            partial=partial,
        )

    untrained = LoraModel(frozen, seed)
    test_set = evaluation.TieredTestSet(untrained, task, held_out, seed)
    curve = []
    for name, tested, iteration, demonstrations in (
        ("Untrained", untrained, 0, 0),
        (METHODS[settings.method], model, last, learner.demonstrations),
    ):
        yield Progress(message="Testing", fraction=(last + 2) / (last + 4))
        accuracies = test_set.accuracies(tested, TEST_SAMPLES)
        curve.append(evaluation.curve_row(name, iteration, demonstrations, accuracies))
    outcome = evaluation.training_outcome(curve, buffer, test_set, source, notes)
    return _ArithmeticAdapter(outcome, model, held_out[0].text)


def run(settings: ReliftArithmeticSettings, upload: Upload | None) -> Steps[ArithmeticOutcome]:
    """Train, then put a question to the model before and after training."""
    scorer = yield from tuning.load(settings.model)
    key = (settings.without("question"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    outcome, name = trained.outcome, METHODS[settings.method]
    typed = settings.question.strip()
    question = typed or trained.default_question
    prompt = scorer.prompt(TEMPLATE.format(question), LONGEST_ANSWER)
    answers = []
    for label, model in (("Untrained", scorer.model), (name, trained.model.model)):
        (ids,) = generation.complete(model, [prompt], LONGEST_ANSWER, ends=scorer.ends_line)
        answers.append(AnswerRow(method=label, prompt=question, answer=scorer.decode(ids).strip()))
    tables = outcome.tables.copy()
    tables["answers"] = answers
    folder, base = f"{settings.method}-adapter", hub.base_name(settings.model)
    tables["files"] = [trained.model.download(f"the {name} adapter", folder, base)]
    sources = [*outcome.data, Source.typed()] if typed else outcome.data
    return replace(outcome, tables=tables, data=sources)
