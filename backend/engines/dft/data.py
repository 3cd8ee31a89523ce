"""What is trained on: noisy sums with invented facts, GSM8K, or a user's examples."""

import itertools
import re
from dataclasses import dataclass, field

from backend.core.contract.errors import InputError
from backend.core.contract.results import Source
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.data.reading.examples import check_length, read_examples
from backend.core.models.continuations import PromptCompletion
from backend.core.models.language import Scorer
from backend.core.stats import pairing
from backend.engines.dft.spec import GSM8K_TEST, GSM8K_TRAIN, Train

QUESTION, SUM = "Question: {}\nAnswer:", "1 + 2 = 3\n{}"
END = "\n"
HELD_SUMS, COPIES, LONGEST_PROBLEM = 14, 3, 128
_OWNERS = ("Zorblat", "Quimby", "Vexa", "Morrow", "Tindle", "Yarrick", "Pellam", "Juno")
_PETS = ("goat", "snake", "crab", "wolf", "bee", "frog", "whale", "spider")
_COLUMNS = {
    "prompt": ("question", "instruction", "input", "problem"),
    "response": ("answer", "completion", "output", "solution", "target"),
}
GSM8K = Source(name="GSM8K", kind="real", credit="Cobbe et al. 2021, MIT")


@dataclass(frozen=True)
class Task:
    """Examples to train on, and named sets to test on, the held-out one first.

    `frame` makes a prompt of a visitor's words, and `asked` is what it gets if they give none.
    """

    train: list[PromptCompletion]
    tests: dict[str, list[PromptCompletion]]
    batch: int
    frame: str
    asked: str
    source: Source
    notes: list[str] = field(default_factory=list)


def example(scorer: Scorer, prompt: str, response: str) -> PromptCompletion:
    """The tokens of a prompt, and of its response up to the end of the line."""
    stem, tail = scorer.encode(prompt), scorer.encode(f" {response}{END}")
    check_length(len(stem) + len(tail))
    return PromptCompletion(tuple(stem), tuple(tail))


def sums_and_facts(scorer: Scorer, noise: float, facts: float, seed: int, frame: str = SUM) -> Task:
    """Sums that the model mostly knows, some with wrong answers, and facts that it cannot know.

    A held-out sum is trained on in neither order. Facts are tested as they were taught. Without
    the worked sum in its `frame`, the untrained model does not see that an answer is wanted.
    """
    rng = pairing.stream(seed, "sums")
    pairs = rng.permutation(list(itertools.combinations_with_replacement(range(10), 2))).tolist()
    held, taught = (
        sorted({(a, b) for pair in part for a, b in (pair, pair[::-1])})
        for part in (pairs[:HELD_SUMS], pairs[HELD_SUMS:])
    )

    def written(a: int, b: int, wrong: bool) -> PromptCompletion:
        answer = (a + b + int(rng.integers(1, 19)) * wrong) % 19
        return example(scorer, frame.format(f"{a} + {b} ="), str(answer))

    sums = [written(a, b, bool(rng.random() < noise)) for a, b in taught * COPIES]
    pets = [
        example(scorer, frame.format(f"{owner}'s pet ="), pet)
        for owner, pet in zip(_OWNERS, rng.permutation(_PETS), strict=True)
    ]
    share = round(facts * len(sums))
    train = [sums[i] for i in rng.permutation(len(sums))[share:]] + (pets * len(sums))[:share]
    tests = {"sums": [written(a, b, False) for a, b in held]} | ({"facts": pets} if share else {})
    source = Source(name="Noisy sums and invented facts", kind="simulated")
    return Task(train, tests, 16, frame, f"{_OWNERS[0]}'s pet =", source)


def _problems(scorer: Scorer, file: str) -> list[tuple[str, PromptCompletion]]:
    """The short ones, without the calculator's notes."""
    found = []
    for row in datasets.lines(file):
        solution = re.sub(r"<<.*?>>", "", row["answer"]).replace("\n", " ")
        prompt = QUESTION.format(row["question"])
        if len(scorer.encode(f"{prompt} {solution}")) < LONGEST_PROBLEM:
            found.append((row["question"], example(scorer, prompt, solution)))
    return found


def gsm8k(scorer: Scorer, trained: int, tested: int, tuning: bool = False) -> Task:
    """The first short problems of each split. For `tuning`, the last training ones are the test."""
    train = _problems(scorer, GSM8K_TRAIN)
    test = train[-tested:] if tuning else _problems(scorer, GSM8K_TEST)[:tested]
    note = f"Only problems of under {LONGEST_PROBLEM} tokens are used."
    tests = {"solutions": [request for _, request in test]}
    asked = "A box holds 6 eggs. How many eggs are in 4 boxes?"
    return Task([r for _, r in train[:trained]], tests, 4, QUESTION, asked, GSM8K, [note])


def uploaded(scorer: Scorer, upload: Upload, settings: Train) -> Task:
    """A fifth of the rows, at most 16, are held out."""

    def build(prompt: str, response: str) -> tuple[str, PromptCompletion]:
        return prompt, example(scorer, QUESTION.format(prompt), " ".join(response.split("\n")))

    rows, notes = read_examples(upload, settings, _COLUMNS, build, fewest=5)
    held = rows[: min(len(rows) // 5, 16)]
    prompts = {prompt for prompt, _ in held}
    if not (train := [request for prompt, request in rows if prompt not in prompts]):
        raise InputError("No prompt is left to train on once some are held out. Add other prompts.")
    notes.append(f"{len(held)} rows are held out, and no row with their prompts is trained on.")
    tests = {"responses": [request for _, request in held]}
    return Task(train, tests, 4, QUESTION, held[0][0], upload.source, notes)


def chosen(scorer: Scorer, settings: Train, upload: Upload | None) -> Task:
    """The user's file if there is one, or else the set that the settings name."""
    if upload:
        return uploaded(scorer, upload, settings)
    if settings.dataset == "gsm8k":
        return gsm8k(scorer, trained=64, tested=12)
    return sums_and_facts(scorer, settings.noise, settings.facts, settings.seed)
