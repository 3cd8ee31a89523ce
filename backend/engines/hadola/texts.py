"""Votes on texts, whose features are a bag of words: VQA v2's questions, or a user's table."""

import functools
import gzip
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from backend.core.contract.errors import InputError, UnavailableError, listing, quote
from backend.core.contract.numerals import number
from backend.core.contract.results import Source
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data import datasets
from backend.core.data.reading import examples
from backend.core.data.reading.cells import as_key
from backend.core.stats import pairing
from backend.engines.hadola import method, votes
from backend.engines.hadola.linear_model import Features
from backend.engines.hadola.method import AnnotatedItems
from backend.engines.hadola.spec import EXAMPLE_COLUMNS, FEWEST_ITEMS, VQA, HadolaTrainSettings
from backend.engines.hadola.votes import AnnotatedTask, Tally

Item = tuple[str, Tally]
WORDS = 2000
REAL = Source(
    name="VQA v2 questions, each answered by ten people",
    kind="real",
    credit="Goyal et al. 2017, CC BY 4.0",
)


def task_of(
    train: Sequence[Item], test: Sequence[Item], source: Source, notes: list[str]
) -> AnnotatedTask:
    """Choose the answers and the words to learn from the training items, and encode both sets."""
    answers = votes.answer_vocabulary([tally for _, tally in train])
    total = len(train) + len(test)
    train = [(text, tally) for text, tally in train if votes.majority(tally) in answers]
    test = [(text, tally) for text, tally in test if votes.majority(tally) in answers]
    if len(answers) < 2 or not test:
        raise InputError("It takes two answers or more that recur from item to item.")
    if left_out := total - len(train) - len(test):
        share = f"{number(left_out)} of {number(total)}"
        note = f"Items left out because their commonest answer is too rare: {share}."
        notes = [*notes, note]
    vectoriser = CountVectorizer(token_pattern=r"\w+|[^\w\s]", max_features=WORDS, binary=True)
    vectoriser.fit(text for text, _ in train)

    def encode(texts: Sequence[str]) -> Features:
        with_constant = sparse.hstack([vectoriser.transform(texts), np.ones((len(texts), 1))])
        return sparse.csr_array(with_constant, dtype=np.float32)

    def annotated(items: Sequence[Item]) -> AnnotatedItems:
        x = encode([text for text, _ in items])
        return votes.from_tallies(x, [tally for _, tally in items], answers)

    return AnnotatedTask(
        train=annotated(train),
        test=annotated(test),
        answers=answers,
        source=source,
        learning_rate_scale=0.2,
        encode=lambda text: encode([text]),
        describe=lambda i: {"text": test[i][0]},
        columns=vectoriser.get_feature_names_out().tolist(),
        notes=notes,
    )


def _confidence_levels(maybe: float) -> dict[str, float]:
    return {"yes": 0.99, "maybe": maybe, "no": 0.01}


def _read_vqa(kind: str, split: str) -> Any:
    """Read one split's `questions` or `annotations`, as VQA v2 publishes them."""
    compressed = datasets.path(f"{VQA}/{kind}_{split}.json.gz").read_bytes()
    return json.loads(gzip.decompress(compressed))[kind]


def vqa_items(split: str, maybe: float) -> list[Item]:
    """Load one split's questions, each with the tally of its ten answers."""
    levels = _confidence_levels(maybe)
    items: list[Item] = []
    try:
        texts = {q["question_id"]: q["question"] for q in _read_vqa("questions", split)}
        for annotation in _read_vqa("annotations", split):
            cast = [(a["answer"], levels[a["answer_confidence"]]) for a in annotation["answers"]]
            items.append((texts[annotation["question_id"]], method.tally(cast)))
    except (ValueError, KeyError, OSError, EOFError) as error:
        raise UnavailableError(f"The data in {VQA} is damaged ({error}).") from None
    return items


@functools.lru_cache(1)
def vqa(maybe: float, tested: str = "valid") -> AnnotatedTask:
    """Load VQA v2. Results are from the split `valid`, and we tuned on the small split `test`."""
    note = "There are no pictures: the model answers from the question's words alone."
    return task_of(vqa_items("train", maybe), vqa_items(tested, maybe), REAL, [note])


def read_votes(
    upload: Upload, settings: ExampleSettings, maybe: float
) -> tuple[list[Item], list[str]]:
    """Read a user's votes as shuffled items, with notes. No confidence counts as "yes"."""
    table = examples.example_table(upload, settings, EXAMPLE_COLUMNS)
    rows = examples.ExampleRows.of(table, settings, EXAMPLE_COLUMNS)
    levels = _confidence_levels(maybe) | {"": 0.99}
    texts: dict[str, str] = {}
    cast: dict[str, list[tuple[str, float]]] = {}
    left_out: dict[str, list[int]] = {}
    for i, row in enumerate(table.rows):
        try:
            item, text, answer, stated = map(as_key, rows.texts(i))
        except InputError as error:
            left_out.setdefault(str(error), []).append(row)
            continue
        confidence = levels.get(stated.lower(), -1)
        with suppress(ValueError):
            confidence = float(stated.replace(",", "."))
        if not 0 <= confidence <= 1:
            raise InputError(
                f"Row {row} has the confidence {quote(stated)}. It must be yes, maybe, no, or from "
                "0 to 1."
            )
        if text or item in texts:  # only an item's first row needs the text
            texts.setdefault(item, text)
            cast.setdefault(item, []).append((answer.lower(), max(confidence, 0.01)))
        else:
            left_out.setdefault("a cell is empty", []).append(row)
    if len(texts) < FEWEST_ITEMS:
        raise InputError(
            f"It takes {FEWEST_ITEMS} items with a text and an answer. The table has {len(texts)}."
        )
    items: list[Item] = [(text, method.tally(cast[item])) for item, text in texts.items()]
    items = [items[i] for i in pairing.stream(settings.seed, "items").permutation(len(items))]
    notes = list(rows.notes)
    notes += [f"Rows left out because {why}: {listing(found)}." for why, found in left_out.items()]
    return items, notes


def uploaded(upload: Upload, settings: HadolaTrainSettings) -> AnnotatedTask:
    """Read a user's votes, and test on a fifth of the items."""
    items, notes = read_votes(upload, settings, settings.maybe)
    test_count = len(items) // 5
    return task_of(items[test_count:], items[:test_count], upload.source, notes)
