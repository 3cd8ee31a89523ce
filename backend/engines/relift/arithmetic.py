"""One method on a pretrained model: SmolLM2 with LoRA, on arithmetic or a user's questions."""

import re
from dataclasses import dataclass
from decimal import Decimal

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.data.reading.examples import read_examples
from backend.core.models import generation, hub, language
from backend.core.models.tuning import FrozenBlocks, LoraModel, cached_training
from backend.core.stats import pairing
from backend.engines.relift import learning, race
from backend.engines.relift.learning import Exam, Learner, Question, Task
from backend.engines.relift.spec import METHODS, Arithmetic

TOP, BATCH, EXAM_SAMPLES, RL_RATE, FT_RATE = 4, 8, 8, 2e-3, 3e-3
LONGEST_PROMPT, LONGEST_ANSWER = 128, 48
FRAME = "Question: What is 2 + 3?\nAnswer: 5\nQuestion: {}\nAnswer:"
_NUMBER = r"(?:(?<![\d)])-)?\d+(?:,\d{3})*(?:\.\d+)?"
_COLUMNS = {
    "question": ("prompt", "problem", "input"),
    "answer": ("result", "final answer", "target", "label"),
    "solution": ("equation", "working", "demonstration", "explanation"),
}


def final(text: str) -> str:
    """The verifier's reading of an output: its last number, or with none its words."""
    if numbers := re.findall(_NUMBER, text, re.ASCII):
        return f"{Decimal(numbers[-1].replace(',', '')).normalize():f}"
    return text.rpartition("=")[2].strip().rstrip(".").casefold()


def _question(scorer: language.Scorer, text: str, answer: str, solution: str = "") -> Question:
    """A solution that does not end in a number gets the answer added; a wrong one stays wrong."""
    if re.fullmatch(r"-?\d+,\d{1,2}", answer):
        answer = answer.replace(",", ".")
    worked = " ".join(solution.split())
    if not worked or ("=" not in worked and final(worked) != final(answer)):
        worked = f"{worked} = {answer}" if worked else answer
    prompt, shown = scorer.encode(FRAME.format(text)), scorer.encode(f" {worked}\n")
    if len(prompt) > LONGEST_PROMPT or len(shown) > LONGEST_ANSWER:
        raise InputError(
            f"its question is over {LONGEST_PROMPT} tokens, or its solution over {LONGEST_ANSWER}"
        )
    return Question(tuple(prompt), final(answer), tuple(shown), text)


def _sums(scorer: language.Scorer, seed: int) -> list[Question]:
    """Sums and products of one or two digits, each once."""
    rng, found = pairing.stream(seed, "arithmetic"), {}
    for i in range(400):
        a, b = sorted(int(rng.integers(2, top)) for top in ((10, 10), (10, 100), (100, 100))[i % 3])
        sign, value = ("+", a + b) if i % 2 else ("*", a * b)
        found[f"What is {b} {sign} {a}?"] = str(value)
    return [_question(scorer, text, answer) for text, answer in found.items()]


@dataclass(frozen=True)
class _Trained:
    outcome: Outcome
    model: LoraModel
    task: Task
    asked: str


def _train(scorer: language.Scorer, settings: Arithmetic, upload: Upload | None) -> Steps[_Trained]:
    seed, last = settings.seed, settings.rounds
    source = upload.source if upload else Source(name="Sums and products", kind="simulated")
    rows, notes = (
        read_examples(upload, settings, _COLUMNS, lambda *texts: _question(scorer, *texts), 10, 1)
        if upload
        else (_sums(scorer, seed), [])
    )
    held = rows[: min(len(rows) // 5, settings.tested)]
    if not (train := [row for row in rows if row.text not in {one.text for one in held}]):
        raise InputError("No question is left to train on once some are held out. Add others.")
    longest = max(len(row.demonstration) for row in rows)
    task = Task(lambda ids: final(scorer.decode(ids)), scorer.ends_line, longest, BATCH)
    if wrong := sum(task.final(row.demonstration) != row.answer for row in train):
        notes.append(f"Solutions that do not end in their answer, and are never taught: {wrong}.")
    notes.append(
        f"Only {len(held)} questions are held out: expect to see the mechanism, not a gain."
    )
    model = LoraModel(frozen := FrozenBlocks(scorer.model, TOP), seed)
    learner = Learner(model, task, learning.recipe(settings, BATCH, RL_RATE, FT_RATE), seed)
    buffer = []
    for iteration, batch in zip(
        range(1, last + 1), pairing.batches(len(train), BATCH, seed), strict=False
    ):
        way = learning.way_of(settings.method, iteration, last)
        buffer.append({"iteration": iteration} | learner.iterate([train[i] for i in batch], way))
        partial = Outcome(tables={"scores": [], "buffer": buffer}, notes=notes, data=[source])
        yield Progress(
            message=f"Iteration {iteration} of {last}",
            fraction=iteration / (last + 4),
            partial=partial,
        )
    test = Exam(untrained := LoraModel(frozen, seed), task, held, seed)
    curve = []
    for name, one, done, used in (
        ("Untrained", untrained, 0, 0),
        (METHODS[settings.method], model, last, learner.demonstrations),
    ):
        yield Progress(message="Testing", fraction=(last + 2) / (last + 4))
        curve.append(
            {"method": name, "iteration": done, "demonstrations": used}
            | test.scores(one, EXAM_SAMPLES)
        )
    outcome = race.summarised(curve, buffer, test).model_copy(
        update={"notes": notes, "data": [source]}
    )
    return _Trained(outcome, model, task, held[0].text)


def run(settings: Arithmetic, upload: Upload | None) -> Steps[Outcome]:
    """Train, then put a question to the model before and after."""
    scorer = yield from language.load(hub.SMOLLM2.name)
    key = (settings.without("question"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    asked, name = settings.question.strip() or trained.asked, METHODS[settings.method]
    prompt, answers = scorer.prompt(FRAME.format(asked), LONGEST_ANSWER), []
    for label, one in (("Untrained", scorer), (name, trained.model)):
        (ids,) = generation.complete(one.model, [prompt], LONGEST_ANSWER, ends=scorer.ends_line)
        answers.append({"method": label, "prompt": asked, "answer": scorer.decode(ids).strip()})
    files = [
        trained.model.download(
            f"the {name} adapter", f"{settings.method}-adapter", hub.SMOLLM2.name
        )
    ]
    own = [Source.typed()] * bool(settings.question.strip())
    tables = trained.outcome.tables | {"answers": answers, "files": files}
    return trained.outcome.model_copy(update={"tables": tables, "data": trained.outcome.data + own})
