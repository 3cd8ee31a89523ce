"""Ways to disguise a text from a detector. Each gives a list of edits to the text's words."""

import math
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.models import generation, hub, language
from backend.engines.mgt import copies, prompts, prose
from backend.engines.mgt.outputs import MgtSpanRow

SHARE = 0.2  # of the words, that the attacks on single words change
_LOOKALIKES = dict(zip("aceopxy", "асеорху", strict=True))  # Latin to Cyrillic
_INSTRUCTION = "Rewrite in different words: {}"
_FEW_SHOT_TURNS = (
    _INSTRUCTION.format("The meeting was cancelled because the manager was ill."),
    "Since the boss had fallen sick, they called the meeting off.",
    _INSTRUCTION.format("Many people enjoy walking because it costs nothing."),
    "Being free, a stroll is a popular pastime.",
)
_SWAPPABLE_LETTER = re.compile(r"(?<=\w)([a-z])(?!\1)(?=[a-z])")  # inside a word, unlike the next
_SENTENCE_END = re.compile(r"[a-z0-9][.!?][\"')]?$")


class WordEdit(NamedTuple):
    """Words `start` up to `stop` become `text`."""

    start: int
    stop: int
    text: str


def misspell(words: Sequence[str], attack: str, rng: np.random.Generator) -> list[WordEdit]:
    """In some words, swap two letters (`typos`) or put in a Cyrillic look-alike (`lookalikes`)."""
    edits = []
    for i, word in enumerate(words):
        if attack == "typos":
            positions = [match.start() for match in _SWAPPABLE_LETTER.finditer(word)]
        else:
            positions = [j for j, letter in enumerate(word) if letter in _LOOKALIKES]
        if positions:
            j = int(rng.choice(positions))
            new = word[j + 1] + word[j] if attack == "typos" else _LOOKALIKES[word[j]]
            edits.append(WordEdit(i, i + 1, word[:j] + new + word[j + len(new) :]))
    count = math.ceil(SHARE * len(words))
    return [edits[i] for i in rng.permutation(len(edits))[:count]]


def reword(words: Sequence[str], rng: np.random.Generator) -> Steps[list[WordEdit]]:
    """Have T5 fill in some masked spans of two words."""
    t5 = yield from language.load(hub.T5.name)
    span_count = max(int(SHARE * len(words) / copies.SPAN), 1)
    starts = copies.random_spans(len(words), span_count, rng)
    yield Progress(message="T5 is swapping words")
    (fills,) = copies.fill_spans(t5, words, [starts], int(rng.integers(2**31)))
    return [WordEdit(i, i + copies.SPAN, new) for i, new in zip(starts, fills, strict=True)]


def paraphrase(words: Sequence[str], rng: np.random.Generator) -> Steps[list[WordEdit]]:
    """Have SmolLM2 rewrite each sentence. A rewrite that is a stub, or never ends, is dropped."""
    writer = yield from language.load(hub.SMOLLM2.name)
    ends = [i + 1 for i, word in enumerate(words[:-1]) if _SENTENCE_END.search(word)]
    edits = []
    for start, stop in pairwise([0, *ends, len(words)]):
        request = _INSTRUCTION.format(" ".join(words[start:stop]))
        prompt = prompts.chat(writer, [*_FEW_SHOT_TURNS, request])
        draws = generation.sample(writer.model, prompt, int(rng.integers(2**31)), 0.8)
        most_tokens = 2 * (stop - start) + 10
        written = []
        for token, _ in islice(draws, most_tokens):
            if int(token) == writer.tokenizer.eos_token_id:
                break
            written.append(int(token))
            yield Progress(message="SmolLM2 is paraphrasing", fraction=start / len(words))
        new = prose.normalise(writer.tokenizer.decode(written, skip_special_tokens=True))
        if len(written) < most_tokens and len(new.split()) >= (stop - start) / 2:
            edits.append(WordEdit(start, stop, new))
    return edits


def apply(words: Sequence[str], edits: Sequence[WordEdit]) -> list[MgtSpanRow]:
    """Make the edits, and give the text as changed and unchanged spans."""
    spans: list[MgtSpanRow] = []
    done = 0
    for edit in sorted(edits):
        spans.append({"text": " ".join(words[done : edit.start]), "was": None})
        spans.append({"text": edit.text, "was": " ".join(words[edit.start : edit.stop])})
        done = edit.stop
    spans.append({"text": " ".join(words[done:]), "was": None})
    return [span for span in spans if span["text"]]
