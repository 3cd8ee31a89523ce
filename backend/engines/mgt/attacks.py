"""Disguises a text a few edits at a time, and scores it after each stage."""

import math
import re
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import generation, hub, language
from backend.engines.mgt import calibration, copies, detect, judging, prose, writing
from backend.engines.mgt.passages import Reader
from backend.engines.mgt.settings import PASSAGE, Attack

SHARE = 0.2  # of the words, that the attacks on words change
_LOOKALIKES = dict(zip("aceopxy", "асеорху", strict=True))  # Latin to Cyrillic
_SHOWN = (
    "The meeting was cancelled because the manager was ill.",
    "Since the boss had fallen sick, they called the meeting off.",
    "Many people enjoy walking because it costs nothing.",
    "Being free, a stroll is a popular pastime.",
)
_ASK = "Rewrite in different words: {}"


class Edit(NamedTuple):
    """Words `start` up to `stop` become `text`."""

    start: int
    stop: int
    text: str


def _misspelt(words: Sequence[str], attack: str, rng: np.random.Generator) -> list[Edit]:
    edits = []
    for i, word in enumerate(words):
        if attack == "typos":
            spots = [m.start() for m in re.finditer(r"(?<=\w)([a-z])(?!\1)(?=[a-z])", word)]
        else:
            spots = [j for j, letter in enumerate(word) if letter in _LOOKALIKES]
        if spots:
            j = int(rng.choice(spots))
            new = word[j + 1] + word[j] if attack == "typos" else _LOOKALIKES[word[j]]
            edits.append(Edit(i, i + 1, word[:j] + new + word[j + len(new) :]))
    return [edits[i] for i in rng.permutation(len(edits))[: math.ceil(SHARE * len(words))]]


def _reworded(words: Sequence[str], rng: np.random.Generator) -> Steps[list[Edit]]:
    filler = yield from language.load(hub.T5.name)
    starts = copies.spans(len(words), max(int(SHARE * len(words) / copies.SPAN), 1), rng)
    yield Progress(message="T5 is swapping words")
    (fills,) = copies.fill(filler, words, [starts], int(rng.integers(2**31)))
    return [Edit(i, i + copies.SPAN, new) for i, new in zip(starts, fills, strict=True)]


def _paraphrased(words: Sequence[str], rng: np.random.Generator) -> Steps[list[Edit]]:
    """Sentence by sentence. One that the model garbles to a stub, or never ends, is kept."""
    writer, edits = (yield from language.load(hub.SMOLLM2.name)), []
    ends = [i + 1 for i, word in enumerate(words[:-1]) if re.search(r"[a-z0-9][.!?][\"')]?$", word)]
    turns = [turn if i % 2 else _ASK.format(turn) for i, turn in enumerate(_SHOWN)]
    for start, stop in zip([0, *ends], [*ends, len(words)], strict=True):
        prompt = writing.chat(writer, [*turns, _ASK.format(" ".join(words[start:stop]))])
        draws = generation.sample(writer.model, prompt, int(rng.integers(2**31)), 0.8)
        most, written = 2 * (stop - start) + 10, []
        for token in takewhile(
            lambda t: t != writer.tokenizer.eos_token_id, (int(t) for t, _ in islice(draws, most))
        ):
            written.append(token)
            yield Progress(message="SmolLM2 is paraphrasing", fraction=start / len(words))
        new = prose.tidy(writer.tokenizer.decode(written, skip_special_tokens=True))
        if len(written) < most and len(new.split()) >= (stop - start) / 2:
            edits.append(Edit(start, stop, new))
    return edits


def apply(words: Sequence[str], edits: Sequence[Edit]) -> list[Record]:
    """The text as stretches, each with what it replaced, or with None."""
    parts: list[Record] = []
    done = 0
    for edit in (*sorted(edits), Edit(len(words), len(words), "")):
        parts.append({"text": " ".join(words[done : edit.start]), "was": None})
        parts.append({"text": edit.text, "was": " ".join(words[edit.start : edit.stop])})
        done = edit.stop
    return [part for part in parts if part["text"]]


def run(settings: Attack, upload: Upload | None) -> Steps[Outcome]:
    """The text is judged first as it stands."""
    fitted = calibration.chosen(settings).pick(settings.detector)
    reader = yield from Reader.open(settings.scorer, settings.detector, settings.seed)
    text, rng = prose.tidy(settings.text), np.random.default_rng(settings.seed)
    words = "".join(reader.scorer.pieces(text)[:PASSAGE]).split()
    whole = len(words) == len(text.split())
    notes = [] if whole else [f"The attack takes the first {len(words)} words of the text."]
    stages: list[Record] = []

    def judge(edits: Sequence[Edit], start: float, end: float) -> Steps[Outcome]:
        parts = apply(words, edits)
        examining = judging.examine(reader, " ".join(part["text"] for part in parts))
        row = (yield from stage(examining, start, end)).verdict(fitted, settings)
        changed = sum(edit.stop - edit.start for edit in edits) / max(len(words), 1)
        stages.append({"edits": len(edits), "changed": changed} | row)
        outcome = Outcome(
            metrics={"score_before": stages[0]["score"], "score_after": row["score"]},
            tables={"stages": stages, "text": parts},
            notes=notes,
            data=[detect.source(settings.text)],
        )
        yield Progress(message="Scoring", fraction=end, partial=outcome)
        return outcome

    outcome = yield from judge([], 0, 0.05)
    if stages[0]["reason"]:
        raise InputError(f"The text gets no verdict to attack: it is {stages[0]['reason']}.")
    if settings.attack in ("typos", "lookalikes"):
        edits = _misspelt(words, settings.attack, rng)
    else:
        rewrite = _paraphrased if settings.attack == "paraphrase" else _reworded
        edits = yield from stage(rewrite(words, rng), 0.05, 0.7)
    edits = [edit for edit in edits if edit.text != " ".join(words[edit.start : edit.stop])]
    counts = sorted(
        {math.ceil(len(edits) * (i + 1) / settings.stages) for i in range(settings.stages)}
    )
    for i, count in enumerate(filter(None, counts)):
        start, end = (0.7 + 0.3 * step / len(counts) for step in (i, i + 1))
        outcome = yield from judge(edits[:count], start, end)
    return outcome
