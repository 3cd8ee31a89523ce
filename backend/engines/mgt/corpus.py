"""Labelled texts for fitting and checking."""

from collections import defaultdict
from dataclasses import dataclass
from pydoc_data.topics import topics

import numpy as np
import torch

from backend.core import datasets, language
from backend.core.errors import InputError
from backend.core.results import Progress, Source, Steps
from backend.engines.mgt.detectors import MIN_TOKENS, tidy
from backend.engines.mgt.spec import DETECTRL

TOKENS = 256
SPLITS = {"train": slice(0, 150), "validation": slice(150, 350), "test": slice(350, None)}
_PROMPT, _CONTINUATION = 16, 72

DETECTRL_SOURCE = Source(name="DetectRL", kind="real", credit="Wu et al., NeurIPS 2024")
MANUAL_SOURCES = [
    Source(name="Python's reference manual", kind="real", credit="Python Software Foundation"),
    Source(name="GPT-2's continuations of it", kind="model-written"),
]


@dataclass(frozen=True)
class Labelled:
    """A text as token ids. Texts of one group share a prompt."""

    ids: list[int]
    machine: bool
    group: int


def detectrl(scorer: language.Scorer, split: str, limit: int | None = None) -> list[Labelled]:
    """DetectRL cut to `TOKENS`. The split is by group and never changes with the seed."""
    by_group = defaultdict(list)
    for row in datasets.lines(DETECTRL):
        by_group[row["group"]].append(row)
    names = np.random.default_rng(0).permutation(sorted(by_group))[SPLITS[split]]
    if limit and limit > len(names):
        raise InputError(f"Only {len(names)} prompts are held out; lower Items (items).")
    texts = [
        Labelled(scorer.encode(tidy(row["text"]))[:TOKENS], row["label"] == "machine", group)
        for group, name in enumerate(names[:limit])
        for row in by_group[name]
    ]
    return [text for text in texts if len(text.ids) >= MIN_TOKENS]


def manual(scorer: language.Scorer, count: int, seed: int) -> Steps[list[Labelled]]:
    """Paragraphs by Python's authors, and the model's continuations of their first words.

    The shared first words are cut from both, or discounting the start would win for free.
    """
    paragraphs = {tidy(part) for topic in topics.values() for part in topic.split("\n\n")}
    prose = [
        p for p in sorted(paragraphs) if sum(c.isalpha() or c == " " for c in p) > 0.95 * len(p)
    ]
    long = [ids for p in prose if len(ids := scorer.encode(p)) >= _PROMPT + _CONTINUATION]
    if count > len(long):
        raise InputError(f"The quick size has only {len(long)} passages; lower Items (items).")
    chosen = [long[i] for i in np.random.default_rng(seed).permutation(len(long))[:count]]
    written = yield from _continue(scorer, [ids[:_PROMPT] for ids in chosen], seed)
    return [
        Labelled(ids, machine, group)
        for group, (human, made) in enumerate(zip(chosen, written, strict=True))
        for ids, machine in ((human[_PROMPT : _PROMPT + _CONTINUATION], False), (made, True))
    ]


def _continue(
    scorer: language.Scorer, prompts: list[list[int]], seed: int
) -> Steps[list[list[int]]]:
    """Sample among the 200 likeliest tokens, at temperature 1."""
    generator = torch.Generator().manual_seed(seed)
    ids, past, written = torch.tensor(prompts), None, []
    for step in range(_CONTINUATION):
        yield Progress(message="GPT-2 is writing", fraction=step / _CONTINUATION)
        with torch.no_grad():
            out = scorer.model(ids.to(scorer.model.device), cache=past, logits_to_keep=1)
        logits, past = out.logits[:, -1].cpu(), out.cache
        logits[:, scorer.tokenizer.eos_token_id] = -torch.inf
        top = logits.topk(200)
        ids = top.indices.gather(
            1, torch.multinomial(top.values.softmax(-1), 1, generator=generator)
        )
        written.append(ids)
    return torch.cat(written, 1).tolist()
