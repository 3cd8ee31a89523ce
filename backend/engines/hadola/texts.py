"""Votes on texts, which are read as the words in them: VQA v2's questions, or a user's."""

import functools
import gzip
import json
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from backend.core.contract.errors import InputError, UnavailableError, listing, quote
from backend.core.contract.results import Source
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.data.reading import examples
from backend.core.data.reading.tables import read_table
from backend.core.stats import pairing
from backend.engines.hadola import method, votes
from backend.engines.hadola.method import Features
from backend.engines.hadola.spec import FEWEST_ITEMS, VQA, Train
from backend.engines.hadola.votes import Tally, Task

Item = tuple[str, Tally]
WORDS = 2000
REAL = Source(
    name="VQA v2 questions, each answered by ten people",
    kind="real",
    credit="Goyal et al. 2017, CC BY 4.0",
)
_COLUMNS = {
    "item": ("item id", "id", "question id"),
    "text": ("question", "input", "sentence"),
    "answer": ("label", "vote"),
    "confidence": ("answer confidence", "sure"),
}


def _task(train: Sequence[Item], test: Sequence[Item], source: Source, notes: list[str]) -> Task:
    answers, total = votes.commonest([tally for _, tally in train]), len(train) + len(test)
    train, test = (
        [one for one in part if votes.majority(one[1]) in answers] for part in (train, test)
    )
    if len(answers) < 2 or not test:
        raise InputError("It takes two answers or more that recur from item to item.")
    if lost := total - len(train) - len(test):
        notes = [
            *notes,
            f"{lost:,} of {total:,} items are left out: their commonest answer is too rare.",
        ]
    words = CountVectorizer(token_pattern=r"\w+|[^\w\s]", max_features=WORDS, binary=True).fit(
        text for text, _ in train
    )

    def read(*texts: str) -> Features:
        return sparse.csr_array(
            sparse.hstack([words.transform(texts), np.ones((len(texts), 1))]), dtype=np.float32
        )

    first, second = (
        votes.arranged(read(*(text for text, _ in part)), [t for _, t in part], answers)
        for part in (train, test)
    )
    columns = words.get_feature_names_out().tolist()
    return Task(
        first, second, answers, source, 0.2, read, lambda i: {"text": test[i][0]}, columns, notes
    )


def _levels(maybe: float) -> dict[str, float]:
    return {"yes": 0.99, "maybe": maybe, "no": 0.01}


def vqa_items(split: str, maybe: float) -> list[Item]:
    """One split's questions."""
    levels = _levels(maybe)
    try:
        asked, answered = (
            json.loads(
                gzip.decompress(datasets.path(f"{VQA}/{kind}_{split}.json.gz").read_bytes())
            )[kind]
            for kind in ("questions", "annotations")
        )
        texts = {one["question_id"]: one["question"] for one in asked}
        return [
            (
                texts[one["question_id"]],
                method.tally((a["answer"], levels[a["answer_confidence"]]) for a in one["answers"]),
            )
            for one in answered
        ]
    except (ValueError, KeyError, OSError, EOFError) as error:
        raise UnavailableError(f"The data in {VQA} is damaged ({error}).") from None


@functools.lru_cache(1)
def vqa(maybe: float, tested: str = "valid") -> Task:
    """The small split `test` is what we tuned on."""
    note = "There are no pictures: the model answers from the question's words alone."
    return _task(vqa_items("train", maybe), vqa_items(tested, maybe), REAL, [note])


def uploaded(upload: Upload, settings: Train) -> Task:
    """A fifth of the items are the test. A vote with no confidence counts as a sure one."""
    table, levels = read_table(upload, settings), _levels(settings.maybe) | {"": 0.99}
    columns = examples.find_columns(table, settings.columns, _COLUMNS, 1)
    items: dict[str, tuple[str, list[tuple[str, float]]]] = {}
    empty = []
    for i, row in enumerate(table.rows):
        item, text, answer, sure = (
            examples.as_key(table.columns[c][i]) if c else "" for c in columns
        )
        confidence = levels.get(sure.lower(), -1)
        with suppress(ValueError):
            confidence = float(sure.replace(",", "."))
        if not 0 <= confidence <= 1:
            raise InputError(
                f"Row {row} has the confidence {quote(sure)}. It must be yes, maybe, no, or from 0 "
                f"to 1."
            )
        if item and answer and (text or item in items):
            items.setdefault(item, (text, []))[1].append((answer.lower(), max(confidence, 0.01)))
        else:
            empty.append(row)
    if len(items) < FEWEST_ITEMS:
        raise InputError(
            f"It takes {FEWEST_ITEMS} items with a text and an answer. The table has {len(items)}."
        )
    every = [(text, method.tally(own)) for text, own in items.values()]
    every = [every[i] for i in pairing.stream(settings.seed, "items").permutation(len(every))]
    notes = table.notes + (
        [f"Rows left out because a cell is empty: {listing(empty)}."] if empty else []
    )
    return _task(
        every[len(every) // 5 :],
        every[: len(every) // 5],
        upload.source,
        notes,
    )
