"""What is trained on: noisy sums with new facts, word problems, GSM8K, or a user's examples."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted
from backend.core.contract.results import Source
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data import datasets
from backend.core.data.reading.conversations import Conversation, Turn
from backend.core.data.reading.examples import check_length, read_examples
from backend.core.models.continuations import PromptCompletion
from backend.core.models.language import Scorer
from backend.core.stats import pairing
from backend.engines.dft import word_problems
from backend.engines.dft.evaluation import AlsoRight
from backend.engines.dft.spec import EXAMPLE_COLUMNS, GSM8K_TEST, GSM8K_TRAIN, DftTrainSettings
from backend.engines.dft.word_problems import WordProblems

EQUATION = "Question: {}\nEquation:"
QUESTION, SUM = "Question: {}\nAnswer:", "1 + 2 = 3\n{}"
END = "\n"
HELD_OUT_SUMS = 14
USERS_BATCH = 4
COPIES = 3  # of each training sum
LONGEST_PROBLEM, LONGEST_TAUGHT_EQUATION = 128, 64  # tokens, with the question
_OWNERS = ("Zorblat", "Quimby", "Vexa", "Morrow", "Tindle", "Yarrick", "Pellam", "Juno")
_PETS = ("goat", "snake", "crab", "wolf", "bee", "frog", "whale", "spider")
GSM8K = Source(name="GSM8K", kind="real", credit="Cobbe et al. 2021, MIT")


@dataclass(frozen=True)
class FineTuningTask:
    """Examples to train on, and named sets to test on, the held-out one first.

    `template` makes a prompt of a visitor's words, or else of `default_question`. A task of
    conversations has the turns that lead to that question in `chat`, and uses the chat template.
    `also_right` gives any further right answers to a test example.
    """

    train: list[PromptCompletion]
    tests: dict[str, list[PromptCompletion]]
    batch_size: int
    template: str
    default_question: str
    source: Source
    notes: list[str] = field(default_factory=list)
    chat: tuple[Turn, ...] = ()
    also_right: AlsoRight = field(default_factory=dict)

    def ends(self, scorer: Scorer, answer: Sequence[int]) -> bool:
        """Whether an answer is over: at the end of its turn, its line or its equation."""
        if self.chat:
            return scorer.ends_turn(answer)
        at_equals_sign = self.template == EQUATION and "=" in scorer.decode(answer[-1:])
        return at_equals_sign or scorer.ends_line(answer)

    def prompt(self, scorer: Scorer, typed: str, room: int) -> list[int]:
        """Tokenise a visitor's question, or the default one, leaving `room` tokens to answer."""
        if not self.chat:
            return scorer.prompt(self.template.format(typed or self.default_question), room)
        if not typed:
            return scorer.chat(self.chat)
        system = [turn for turn in self.chat if turn.role == "system"]
        scorer.prompt(typed, room + len(scorer.chat([*system, Turn("user", "")])))  # or refuses it
        return scorer.chat([*system, Turn("user", typed)])


def example(scorer: Scorer, prompt: str, response: str) -> PromptCompletion:
    """Tokenise a prompt, and its response up to the end of the line."""
    prompt_ids, response_ids = scorer.encode(prompt), scorer.encode(f" {response}{END}")
    check_length(len(prompt_ids) + len(response_ids))
    return PromptCompletion(tuple(prompt_ids), tuple(response_ids))


def chat_example(scorer: Scorer, turns: Sequence[Turn], response: str) -> PromptCompletion:
    """Tokenise a conversation by the chat template, and its answer up to the end of the turn."""
    prompt_ids = scorer.chat(turns)
    response_ids = [*scorer.encode(response), scorer.tokenizer.eos_token_id]
    check_length(len(prompt_ids) + len(response_ids))
    return PromptCompletion(tuple(prompt_ids), tuple(response_ids))


def _in_both_orders(pairs: list[list[int]]) -> list[tuple[int, int]]:
    return sorted({(a, b) for pair in pairs for a, b in (pair, pair[::-1])})


def sums_and_facts(scorer: Scorer, noise: float, facts: float, seed: int) -> FineTuningTask:
    """Make sums that the model mostly knows, some of them wrong, and facts that it cannot know.

    `noise` is the share of wrong sums, and `facts` the facts' share of the examples. A held-out sum
    is trained on in neither order. Facts are tested as they were trained on. Without the worked sum
    in the prompt, the untrained model does not see that an answer is wanted.
    """
    rng = pairing.stream(seed, "sums")
    pairs = rng.permutation(list(itertools.combinations_with_replacement(range(10), 2))).tolist()
    held_out = _in_both_orders(pairs[:HELD_OUT_SUMS])
    trained_on = _in_both_orders(pairs[HELD_OUT_SUMS:])

    def sum_example(a: int, b: int, wrong: bool) -> PromptCompletion:
        error = int(rng.integers(1, 19))  # drawn for right sums too, so that draws stay in step
        answer = (a + b + error) % 19 if wrong else a + b
        return example(scorer, SUM.format(f"{a} + {b} ="), str(answer))

    sums = [sum_example(a, b, bool(rng.random() < noise)) for a, b in trained_on * COPIES]
    pets = [
        example(scorer, SUM.format(f"{owner}'s pet ="), pet)
        for owner, pet in zip(_OWNERS, rng.permutation(_PETS), strict=True)
    ]
    fact_count = round(facts * len(sums))
    train = [sums[i] for i in rng.permutation(len(sums))[fact_count:]]
    train += itertools.islice(itertools.cycle(pets), fact_count)
    tests = {"sums": [sum_example(a, b, False) for a, b in held_out]}
    if fact_count:
        tests["facts"] = pets
    source = Source(name="Noisy sums and invented facts", kind="simulated")
    return FineTuningTask(train, tests, 16, SUM, f"{_OWNERS[0]}'s pet =", source)


def _short_problems(scorer: Scorer, file: str) -> list[PromptCompletion]:
    """Read the short problems of a GSM8K file, without the calculator annotations."""
    problems = []
    for row in datasets.lines(file):
        solution = re.sub(r"<<.*?>>", "", row["answer"]).replace("\n", " ")
        prompt = QUESTION.format(row["question"])
        if len(scorer.encode(f"{prompt} {solution}")) < LONGEST_PROBLEM:
            problems.append(example(scorer, prompt, solution))
    return problems


def gsm8k(scorer: Scorer, train_size: int, test_size: int) -> FineTuningTask:
    """Take the first short problems of each split."""
    train = _short_problems(scorer, GSM8K_TRAIN)
    test = _short_problems(scorer, GSM8K_TEST)[:test_size]
    return FineTuningTask(
        train=train[:train_size],
        tests={"solutions": test},
        batch_size=4,
        template=QUESTION,
        default_question="A box holds 6 eggs. How many eggs are in 4 boxes?",
        source=GSM8K,
        notes=[f"Only problems of under {LONGEST_PROBLEM} tokens are used."],
    )


def equations(scorer: Scorer, problems: WordProblems, tested: Sequence[int]) -> FineTuningTask:
    """Teach the equation of each short training problem. An answer ends at its equals sign."""

    def encoded(row: int, equation: str = "") -> PromptCompletion:
        problem = problems.entries[row]
        parts = EQUATION.format(problem.question), f" {equation or problem.equation} ="
        return PromptCompletion(*(tuple(scorer.encode(part)) for part in parts))

    train = map(encoded, problems.train)
    also_right = {
        encoded(row): [
            encoded(row, other)
            for other in word_problems.other_right_equations(problems.entries[row])
        ]
        for row in tested
    }
    return FineTuningTask(
        train=[e for e in train if len(e.prompt + e.completion) <= LONGEST_TAUGHT_EQUATION],
        tests={"equations": [encoded(row) for row in tested]},
        batch_size=8,
        template=EQUATION,
        default_question="A box holds 6 eggs. How many eggs are in 4 boxes?",
        source=problems.source,
        notes=[
            "An answer is right if it is one operation on two of the problem's numbers that "
            "gives the right result."
        ],
        also_right=also_right,
    )


def read(
    scorer: Scorer, upload: Upload, settings: ExampleSettings
) -> tuple[list[tuple[str, PromptCompletion]], list[str]]:
    """Read a user's examples, each with its prompt, and notes."""

    def build(prompt: str, response: str) -> tuple[str, PromptCompletion]:
        if isinstance(prompt, Conversation):
            return prompt, chat_example(scorer, prompt.turns, response)
        return prompt, example(scorer, QUESTION.format(prompt), " ".join(response.split("\n")))

    return read_examples(upload, settings, EXAMPLE_COLUMNS, build, fewest=5)


def uploaded(scorer: Scorer, upload: Upload, settings: DftTrainSettings) -> FineTuningTask:
    """Read a user's examples. A fifth of the rows, at most 16, are held out."""
    rows, notes = read(scorer, upload, settings)
    held_out = rows[: min(len(rows) // 5, 16)]
    prompts = {prompt for prompt, _ in held_out}
    if not (train := [encoded for prompt, encoded in rows if prompt not in prompts]):
        raise InputError("No prompt is left to train on once some are held out. Add other prompts.")
    notes.append(
        f"The test has {counted(len(held_out), 'held-out row')}. No row with a held-out prompt is "
        "trained on."
    )
    tests = {"responses": [encoded for _, encoded in held_out]}
    first = held_out[0][0]
    chat = first.turns if isinstance(first, Conversation) else ()
    if any(isinstance(prompt, Conversation) for prompt, _ in rows):
        notes.append("Conversations were rendered with the model's chat template.")
    question = chat[-1].content if chat else first
    return FineTuningTask(train, tests, USERS_BATCH, QUESTION, question, upload.source, notes, chat)


def load(scorer: Scorer, settings: DftTrainSettings, upload: Upload | None) -> FineTuningTask:
    """Load the user's file if there is one, or else the set that the settings name."""
    if upload:
        return uploaded(scorer, upload, settings)
    if settings.dataset in ("templates", "svamp"):
        problems = (
            word_problems.svamp() if settings.dataset == "svamp" else word_problems.templated()
        )
        return equations(
            scorer, problems, problems.test[::4] if settings.dataset == "svamp" else problems.test
        )
    if settings.dataset == "gsm8k":
        return gsm8k(scorer, train_size=64, test_size=12)
    return sums_and_facts(scorer, settings.noise, settings.facts, settings.seed)
