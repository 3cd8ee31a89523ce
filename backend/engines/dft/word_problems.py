"""Word problems that one operation solves: SVAMP's, or ones made from our templates."""

import json
import operator
import re
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer

from backend.core.contract.errors import UnavailableError
from backend.core.contract.results import Source
from backend.core.data import datasets
from backend.engines.dft.spec import SVAMP

SAME_STORY = 0.7  # the cosine of two problems' words, above which one is a variation of the other
TEST_STORIES, TUNING_STORIES, TESTED_PER_STORY = 32, 16, 4
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# The templates are model-written. Each has a story, and the equation that answers it.
_TEMPLATES = (
    ("Ana has {a} pens and buys {b} more. How many has she now?", "{a} + {b}"),
    ("A bus has {a} riders, and {b} get off. How many stay on?", "{a} - {b}"),
    ("There are {b} crates of {a} pears. How many pears are there?", "{b} * {a}"),
    ("{b} friends share {a} nuts equally. How many does each get?", "{a} / {b}"),
    ("Tom is {b} and Mia is {a}. How much older is Mia?", "{a} - {b}"),
    ("After selling {b} hats, Lee has {a}. How many had he before?", "{b} + {a}"),
    ("A ticket costs {b} dollars. What do {a} tickets cost?", "{b} * {a}"),
    ("{a} eggs go into boxes of {b}. How many boxes are filled?", "{a} / {b}"),
)


@dataclass(frozen=True)
class WordProblem:
    """A question, and an equation of one operation that answers it. A `story` has several."""

    question: str
    equation: str
    story: str


@dataclass(frozen=True)
class WordProblems:
    """Problems, and which of them are to train on, to tune on and to report."""

    entries: list[WordProblem]
    train: list[int]
    tuning: list[int]
    test: list[int]
    source: Source


def value(equation: str) -> Fraction | None:
    """Work out one operation on two whole numbers, such as `6 * 4`. Anything else gives None."""
    if not (found := re.fullmatch(r"\s*([0-9]+)\s*([-+*/])\s*([0-9]+)\s*", equation)):
        return None
    first, sign, second = found.groups()
    if sign == "/" and not int(second):
        return None
    return Fraction(_OPERATIONS[sign](Fraction(first), Fraction(second)))


def _numbers(problem: WordProblem) -> list[str]:
    return re.findall(r"[0-9]+", problem.question)


def other_right_equations(problem: WordProblem) -> list[str]:
    """List every other operation on two of the problem's numbers that gives the same result."""
    pairs = permutations(_numbers(problem), 2)
    written = dict.fromkeys(f"{a} {sign} {b}" for a, b in pairs for sign in _OPERATIONS)
    wanted = value(problem.equation)
    return [one for one in written if value(one) == wanted and one != problem.equation]


def subtracting_solves(problem: WordProblem) -> bool:
    """Whether a rule that ignores the words is right: the gap between the first two numbers."""
    first_two = sorted(_numbers(problem)[:2], key=int, reverse=True)
    return value(" - ".join(first_two)) == value(problem.equation)


def svamp() -> WordProblems:
    """Read SVAMP, and split it so that no story is in two parts.

    Its 1,000 problems are variations of 100, which the file does not name. So we group them by
    their words. Only those that take one operation are used.
    """
    try:
        rows = json.loads(datasets.path(SVAMP).read_bytes())
    except ValueError as error:
        raise UnavailableError(f"The data file {SVAMP} is damaged ({error}).") from None
    questions = [f"{row['Body']} {row['Question']}" for row in rows]
    words = TfidfVectorizer(token_pattern="[a-z]+", stop_words="english").fit_transform(questions)
    count, story_of = connected_components(words @ words.T > SAME_STORY)
    entries = [
        WordProblem(question, row["Equation"].strip("( )").replace(".0", ""), f"story {story + 1}")
        for question, row, story in zip(questions, rows, story_of, strict=True)
    ]
    sound = [i for i, row in enumerate(rows) if value(entries[i].equation) == row["Answer"]]
    order = np.random.default_rng(0).permutation(count)
    stories = [found for story in order if (found := [i for i in sound if story_of[i] == story])]
    held_out = [story[:TESTED_PER_STORY] for story in stories[: TEST_STORIES + TUNING_STORIES]]
    return WordProblems(
        entries,
        train=[i for story in stories[len(held_out) :] for i in story],
        tuning=[i for story in held_out[TEST_STORIES:] for i in story],
        test=[i for story in held_out[:TEST_STORIES] for i in story],
        source=Source(name="SVAMP", kind="real", credit="Patel et al. 2021, MIT"),
    )


def templated() -> WordProblems:
    """Fill our templates with numbers. Held-out problems have new numbers, but known stories."""
    entries: list[WordProblem] = []
    pairs = [(times * b, b) for b in range(2, 10) for times in range(3, 10)]
    for turn in np.random.default_rng(0).permutation(len(pairs)):
        a, b = pairs[turn]
        story, equation = _TEMPLATES[len(entries) % len(_TEMPLATES)]
        name = f"problem {len(entries) + 1}"
        entries.append(WordProblem(story.format(a=a, b=b), equation.format(a=a, b=b), name))
    rows = list(range(len(entries)))
    source = Source(name="Word problems from eight model-written templates", kind="simulated")
    return WordProblems(entries, rows[:40], [], rows[40:], source)
