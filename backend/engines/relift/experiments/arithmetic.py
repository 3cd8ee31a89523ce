"""`relift.arithmetic`: one method trains SmolLM2 with LoRA, on arithmetic or a user's questions."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import AnswerRow
from backend.core.contract.settings import Upload
from backend.core.data.reading.cells import as_key
from backend.core.data.reading.examples import read_examples
from backend.core.models import generation, hub, language
from backend.core.models.rollouts import VerifiableQuestion, VerifiableTask
from backend.core.models.tuning import FrozenBlocks, LoraModel, cached_training
from backend.core.stats import pairing
from backend.engines.relift import baselines, evaluation
from backend.engines.relift.outputs import ArithmeticOutcome, ReliftBufferRow
from backend.engines.relift.spec import EXAMPLE_COLUMNS, METHODS, ReliftArithmeticSettings

ADAPTED_BLOCKS = 4  # at the top of the model
BATCH_QUESTIONS = 8  # also M, the number that the buffer waits for
TEST_SAMPLES = 8  # for each held-out question
RL_LEARNING_RATE, FT_LEARNING_RATE = 2e-3, 3e-3
LONGEST_PROMPT, LONGEST_ANSWER = 128, 48  # tokens
TEMPLATE = "Question: What is 2 + 3?\nAnswer: 5\nQuestion: {}\nAnswer:"
_OPERAND_BOUNDS = ((10, 10), (10, 100), (100, 100))
_NUMBER = r"(?:(?<![\d)])-)?\d+(?:,\d{3})*(?:\.\d+)?"


def final_answer(text: str) -> str:
    """Read an output as the verifier does: its last number or, if it has none, its words."""
    if numbers := re.findall(_NUMBER, text, re.ASCII):
        return f"{Decimal(numbers[-1].replace(',', '')).normalize():f}"
    return text.rpartition("=")[2].strip().rstrip(".").casefold()


def _question(
    scorer: language.Scorer, text: str, answer: str, solution: str = ""
) -> VerifiableQuestion:
    """Tokenise a question and its demonstration.

    A solution with no "=" gets the answer added, unless it ends in it. A wrong one stays wrong.
    """
    answer = as_key(answer)  # the verifier reads only ASCII's digits
    if re.fullmatch(r"-?\d+,\d{1,2}", answer):
        answer = answer.replace(",", ".")
    worked = " ".join(solution.split())
    if not worked or ("=" not in worked and final_answer(worked) != final_answer(answer)):
        worked = f"{worked} = {answer}" if worked else answer
    prompt = scorer.encode(TEMPLATE.format(text))
    demonstration = scorer.encode(f" {worked}\n")
    if len(prompt) > LONGEST_PROMPT or len(demonstration) > LONGEST_ANSWER:
        raise InputError(
            f"its question is over {LONGEST_PROMPT} tokens, or its solution over {LONGEST_ANSWER}"
        )
    return VerifiableQuestion(tuple(prompt), final_answer(answer), tuple(demonstration), text)


def _arithmetic_questions(scorer: language.Scorer, seed: int) -> list[VerifiableQuestion]:
    """Draw sums and products of numbers with one or two digits, each question once."""
    rng = pairing.stream(seed, "arithmetic")
    answers = {}
    for i in range(400):
        a, b = sorted(int(rng.integers(2, bound)) for bound in _OPERAND_BOUNDS[i % 3])
        sign, value = ("+", a + b) if i % 2 else ("*", a * b)
        answers[f"What is {b} {sign} {a}?"] = str(value)
    return [_question(scorer, text, answer) for text, answer in answers.items()]


def _load_questions(
    scorer: language.Scorer, settings: ReliftArithmeticSettings, upload: Upload | None
) -> tuple[list[VerifiableQuestion], list[str], Source]:
    """Return the user's questions or else arithmetic ones, with notes and their source."""
    if upload is None:
        source = Source(name="Sums and products", kind="simulated")
        return _arithmetic_questions(scorer, settings.seed), [], source
    questions, notes = read_examples(
        upload, settings, EXAMPLE_COLUMNS, lambda *cells: _question(scorer, *cells), fewest=10
    )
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
    task = VerifiableTask(
        final_answer=lambda ids: final_answer(scorer.decode(ids)),
        ends=scorer.ends_line,
        max_tokens=max(len(question.demonstration) for question in questions),
        questions_at_once=BATCH_QUESTIONS,
    )
    if wrong := len(train) - len(task.with_right_demonstration(train)):
        notes.append(f"Solutions that do not end in their answer, and are never taught: {wrong}.")
    notes.append(
        f"The test has only {counted(len(held_out), 'held-out question')}: expect to see the "
        "mechanism, not a gain."
    )

    frozen = FrozenBlocks(scorer.model, ADAPTED_BLOCKS)
    model = LoraModel(frozen, seed)
    learner = baselines.make_learner(
        settings.method,
        model,
        task,
        settings,
        iterations=last,
        threshold=BATCH_QUESTIONS,
        rl_learning_rate=RL_LEARNING_RATE,
        ft_learning_rate=FT_LEARNING_RATE,
    )
    batches = pairing.batches(len(train), BATCH_QUESTIONS, seed)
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
    scorer = yield from language.load(hub.SMOLLM2.name)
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
    folder = f"{settings.method}-adapter"
    tables["files"] = [trained.model.download(f"the {name} adapter", folder, hub.SMOLLM2.name)]
    sources = [*outcome.data, Source.typed()] if typed else outcome.data
    return replace(outcome, tables=tables, data=sources)
