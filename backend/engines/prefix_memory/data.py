"""Few-shot tasks: our intents, eight of Banking77's, or a user's labelled texts."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Source
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.data.reading.examples import as_key, check_length, read_examples, spelled_alike
from backend.core.models.continuations import Ids
from backend.core.models.language import Scorer
from backend.core.models.verbalizer import Verbalizer
from backend.core.stats import pairing
from backend.engines.prefix_memory.spec import BANKING_TEST, BANKING_TRAIN, FILLER, PAPER, Train

FRAME = "Query: {}\nIntent:"
INTENTS, MOST_LABELS, TESTED = 8, 10, 48
OURS = Source(name="Paperplay's requests to a home assistant", kind="model-written")
_BANKING = Source(name="Banking77", kind="real", credit="Casanueva et al. 2020, CC BY 4.0")
_COLUMNS = {
    "text": ("query", "input", "sentence", "utterance", "message", "prompt"),
    "label": ("intent", "category", "class", "output", "target"),
}


@dataclass(frozen=True)
class Example:
    """A text, its prompt's tokens, and its label's place in the task's list."""

    text: str
    prompt: Ids
    label: int


@dataclass(frozen=True)
class Task:
    """What is trained and tested on. No text is in both."""

    labels: Verbalizer
    train: list[Example]
    test: list[Example]
    source: Source
    notes: list[str]


def prompt(scorer: Scorer, text: str) -> Ids:
    """The tokens after which the label comes."""
    ids = scorer.encode(FRAME.format(" ".join(text.split())))
    check_length(len(ids))
    return tuple(ids)


def typed(scorer: Scorer, text: str) -> Ids:
    """The same for a visitor's words."""
    if not text.strip():
        raise InputError("Type a request to classify.")
    try:
        return prompt(scorer, text)
    except InputError as error:
        raise InputError(f"The request cannot be used: {error}.") from None


def filler(scorer: Scorer) -> list[int]:
    """Text that has nothing to do with any request."""
    return scorer.encode((PAPER.assets / "filler.txt").read_text("utf-8"))[:FILLER]


def _grouped(rows: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Each label's texts. A text counts once, under its first label."""
    first: dict[str, str] = {}
    for text, label in rows:
        first.setdefault(" ".join(text.split()), label)
    return {name: [t for t in first if first[t] == name] for name in sorted(set(first.values()))}


def _file(path: Path) -> dict[str, list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return _grouped(row for row in list(csv.reader(file))[1:] if row)


def _task(
    scorer: Scorer,
    groups: dict[str, list[str]],
    shots: int,
    tested: int,
    seed: int,
    source: Source,
    held: dict[str, list[str]] | None = None,
) -> Task:
    """So many `shots` of each label, and up to `tested` others in all, from any `held`."""
    rng, labels = pairing.stream(seed, "shots"), Verbalizer(scorer, list(groups))
    train, test, notes = list[Example](), list[Example](), []
    for label, (name, texts) in enumerate(groups.items()):
        taught = [texts[i] for i in rng.permutation(len(texts))[: min(shots, len(texts) - 1)]]
        others = [text for text in (held or groups)[name] if text not in taught]
        asked = [others[i] for i in rng.permutation(len(others))[: tested // len(groups)]]
        train += [Example(text, prompt(scorer, text), label) for text in taught]
        test += [Example(text, prompt(scorer, text), label) for text in asked]
        if len(taught) < shots:
            notes.append(f"{quote(name)} has only {len(taught)} to train on.")
    if labels.words != labels.names:
        pairs = (f"{name} → {word}" for name, word in zip(labels.names, labels.words, strict=True))
        notes.append(f"Each label is one token: {', '.join(pairs)}.")
    notes.append(f"{len(train)} examples are trained on, and {len(test)} others are tested.")
    return Task(labels, train, test, source, notes)


def intents(scorer: Scorer, shots: int, seed: int, tested: int = TESTED) -> Task:
    """Six kinds of request that we wrote."""
    return _task(scorer, _file(PAPER.assets / "intents.csv"), shots, tested, seed, OURS)


def banking(scorer: Scorer, shots: int, seed: int, tested: int, tuning: bool = False) -> Task:
    """The seed draws the intents. For `tuning`, the test comes from the training file."""
    groups = _file(datasets.path(BANKING_TRAIN))
    names = sorted(pairing.stream(seed, "intents").permutation(list(groups))[:INTENTS].tolist())
    held = None if tuning else _file(datasets.path(BANKING_TEST))
    return _task(
        scorer, {name: groups[name] for name in names}, shots, tested, seed, _BANKING, held
    )


def uploaded(scorer: Scorer, upload: Upload, settings: Train) -> Task:
    """Every label needs a text to train on and one to test."""

    def build(text: str, label: str) -> tuple[str, str]:
        prompt(scorer, text)
        return text, as_key(label)

    rows, notes = read_examples(upload, settings, _COLUMNS, build, fewest=4)
    groups = _grouped(rows)
    notes += spelled_alike(groups)
    if not 2 <= len(groups) <= MOST_LABELS:
        raise InputError(f"It takes 2 to {MOST_LABELS} labels; the table has {len(groups)}.")
    if lone := next((name for name, texts in groups.items() if len(texts) < 2), None):
        raise InputError(f"The label {quote(lone)} has one text. Each needs two different ones.")
    if repeats := len(rows) - sum(map(len, groups.values())):
        notes.append(f"{repeats} rows repeat another's text, and are left out.")
    source = upload.source
    task = _task(scorer, groups, settings.shots, TESTED, settings.seed, source)
    task.notes[:0] = notes
    return task


def chosen(scorer: Scorer, settings: Train, upload: Upload | None) -> Task:
    """The user's file if there is one, or else the set that the settings name."""
    if upload:
        return uploaded(scorer, upload, settings)
    if settings.dataset == "banking77":
        return banking(scorer, settings.shots, settings.seed, TESTED)
    return intents(scorer, settings.shots, settings.seed, 36)
