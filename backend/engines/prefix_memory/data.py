"""Few-shot tasks: our intents, some of Banking77's, or a user's labelled texts."""

import csv
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Source
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data import datasets
from backend.core.data.reading.cells import as_key, spelled_alike
from backend.core.data.reading.examples import check_length, read_examples
from backend.core.models.continuations import Ids
from backend.core.models.language import Scorer
from backend.core.models.verbalizer import Verbalizer
from backend.core.stats import pairing
from backend.engines.prefix_memory.spec import (
    BANKING_TEST,
    BANKING_TRAIN,
    EXAMPLE_COLUMNS,
    LONGEST_FILLER,
    PAPER,
    PrefixMemoryTrainSettings,
)

TEMPLATE = "Query: {}\nIntent:"
BANKING_INTENTS = 8
MOST_LABELS = 10
MOST_TESTED = 48
HOME_REQUESTS = Source(name="Paperplay's requests to a home assistant", kind="model-written")
_BANKING = Source(name="Banking77", kind="real", credit="Casanueva et al. 2020, CC BY 4.0")


@dataclass(frozen=True)
class IntentExample:
    """A text, its prompt's tokens, and its label's place in the task's list."""

    text: str
    prompt: Ids
    label: int


@dataclass(frozen=True)
class IntentTask:
    """The labels, and the examples to train and to test on. No text is in both lists."""

    labels: Verbalizer
    train: list[IntentExample]
    test: list[IntentExample]
    source: Source
    notes: list[str]


def prompt(scorer: Scorer, text: str) -> Ids:
    """The tokens after which the label comes."""
    ids = scorer.encode(TEMPLATE.format(" ".join(text.split())))
    check_length(len(ids))
    return tuple(ids)


def visitors_prompt(scorer: Scorer, text: str) -> Ids:
    """The prompt for a typed request, or an error that tells the visitor what is wrong."""
    if not text.strip():
        raise InputError("Type a request to classify.")
    try:
        return prompt(scorer, text)
    except InputError as error:
        raise InputError(f"The request cannot be used: {error}.") from None


def filler(scorer: Scorer) -> list[int]:
    """The tokens of a text that has nothing to do with any request."""
    return scorer.encode((PAPER.assets / "filler.txt").read_text("utf-8"))[:LONGEST_FILLER]


def _texts_by_label(rows: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Each label's texts. A text counts once, under its first label."""
    label_of: dict[str, str] = {}
    for text, label in rows:
        label_of.setdefault(" ".join(text.split()), label)
    names = sorted(set(label_of.values()))
    return {name: [text for text in label_of if label_of[text] == name] for name in names}


def _read_csv(path: Path) -> dict[str, list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return _texts_by_label(row for row in list(csv.reader(file))[1:] if row)


def _draw_task(
    scorer: Scorer,
    groups: dict[str, list[str]],
    shots: int,
    tested: int,
    seed: int,
    source: Source,
    test_groups: dict[str, list[str]] | None = None,
) -> IntentTask:
    """Draw `shots` texts of each label to train on, and up to `tested` other texts in all.

    The test texts come from `test_groups` if it is given, and otherwise from `groups`.
    """
    rng, labels = pairing.stream(seed, "shots"), Verbalizer(scorer, list(groups))
    train: list[IntentExample] = []
    test: list[IntentExample] = []
    notes = []
    for label, (name, texts) in enumerate(groups.items()):
        count = min(shots, len(texts) - 1)  # one text is left to test on
        train_texts = [texts[i] for i in rng.permutation(len(texts))[:count]]
        others = [text for text in (test_groups or groups)[name] if text not in train_texts]
        test_texts = [others[i] for i in rng.permutation(len(others))[: tested // len(groups)]]
        train += [IntentExample(text, prompt(scorer, text), label) for text in train_texts]
        test += [IntentExample(text, prompt(scorer, text), label) for text in test_texts]
        if len(train_texts) < shots:
            notes.append(f"{quote(name)} has only {counted(len(train_texts), 'text')} to train on.")
    if labels.words != labels.names:
        pairs = (f"{name} → {word}" for name, word in zip(labels.names, labels.words, strict=True))
        notes.append(f"Each label is one token: {', '.join(pairs)}.")
    notes.append(
        f"Training uses {counted(len(train), 'example')}, and the test "
        f"{counted(len(test), 'other')}."
    )
    return IntentTask(labels, train, test, source, notes)


def intents(scorer: Scorer, shots: int, seed: int, tested: int = MOST_TESTED) -> IntentTask:
    """A task of six kinds of model-written requests to a home assistant."""
    return _draw_task(
        scorer, _read_csv(PAPER.assets / "intents.csv"), shots, tested, seed, HOME_REQUESTS
    )


def _read_banking(name: str, most_words: float) -> dict[str, list[str]]:
    return {
        intent: [text for text in texts if len(text.split()) <= most_words]
        for intent, texts in _read_csv(datasets.path(name)).items()
    }


def banking(
    scorer: Scorer,
    shots: int,
    seed: int,
    tested: int,
    *,
    count: int = BANKING_INTENTS,
    most_words: float = math.inf,
    tuning: bool = False,
) -> IntentTask:
    """A task of `count` intents that the seed draws from Banking77.

    With `tuning`, the test texts come from the training file too.
    """
    groups = _read_banking(BANKING_TRAIN, most_words)
    names = sorted(pairing.stream(seed, "intents").permutation(list(groups))[:count].tolist())
    test_groups = None if tuning else _read_banking(BANKING_TEST, most_words)
    return _draw_task(
        scorer, {name: groups[name] for name in names}, shots, tested, seed, _BANKING, test_groups
    )


def read(
    scorer: Scorer, upload: Upload, settings: ExampleSettings
) -> tuple[dict[str, list[str]], list[str]]:
    """Each label's texts in a user's table, and notes. Every label needs two texts."""

    def build(text: str, label: str) -> tuple[str, str]:
        prompt(scorer, text)  # refuses a text that is too long
        return text, as_key(label)

    rows, notes = read_examples(upload, settings, EXAMPLE_COLUMNS, build, fewest=4)
    groups = _texts_by_label(rows)
    notes += spelled_alike(groups)
    if not 2 <= len(groups) <= MOST_LABELS:
        raise InputError(
            f"It takes 2 to {MOST_LABELS} labels; the table has {number(len(groups))}."
        )
    if lone := next((name for name, texts in groups.items() if len(texts) < 2), None):
        raise InputError(f"The label {quote(lone)} has one text. Each needs two different ones.")
    if repeats := len(rows) - sum(map(len, groups.values())):
        notes.append(f"Left out for repeating another row's text: {counted(repeats, 'row')}.")
    return groups, notes


def uploaded(scorer: Scorer, upload: Upload, settings: PrefixMemoryTrainSettings) -> IntentTask:
    """A task from a user's table."""
    groups, notes = read(scorer, upload, settings)
    task = _draw_task(scorer, groups, settings.shots, MOST_TESTED, settings.seed, upload.source)
    task.notes[:0] = notes
    return task


def task_of(
    scorer: Scorer, settings: PrefixMemoryTrainSettings, upload: Upload | None
) -> IntentTask:
    """The task of the user's file if there is one, or else of the data set in the settings."""
    if upload:
        return uploaded(scorer, upload, settings)
    if settings.dataset == "banking77":
        return banking(scorer, settings.shots, settings.seed, MOST_TESTED)
    return intents(scorer, settings.shots, settings.seed, tested=36)
