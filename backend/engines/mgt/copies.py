"""The altered copies of a passage that DetectGPT and DNA-GPT compare it with."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from backend.core.contract.results import Progress, Steps
from backend.core.models import generation
from backend.core.models.language import Scorer
from backend.engines.mgt import tokens

COPIES, SPAN = 10, 2


def spans(words: int, count: int, rng: np.random.Generator) -> list[int]:
    """Where `count` spans of two words start, at least one word apart, all layouts alike likely."""
    free = np.sort(rng.choice(words - count * SPAN + 1, count, replace=False))
    return [int(start) + i * SPAN for i, start in enumerate(free)]


def fill(
    filler: Scorer, words: Sequence[str], layouts: Sequence[Sequence[int]], seed: int
) -> list[list[str]]:
    """What T5 puts in each layout's spans. A span that it skips keeps its words."""
    masked = [
        rewrite(words, starts, [f"<extra_id_{i}>" for i in range(len(starts))])
        for starts in layouts
    ]
    asked = filler.tokenizer(masked, return_tensors="pt", padding=True).to(filler.model.device)
    most = max(map(len, layouts))
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        answers = filler.model.generate(
            **asked,
            do_sample=True,
            top_k=0,
            max_new_tokens=6 * most + 2,
            eos_token_id=[
                filler.tokenizer.convert_tokens_to_ids(mark)
                for mark in (f"<extra_id_{most}>", "</s>")
            ],
        )
    filled = []
    for starts, answer in zip(layouts, filler.tokenizer.batch_decode(answers), strict=True):
        found = dict(re.findall(r"<extra_id_(\d+)>([^<]*)", answer)[::-1])
        own = (" ".join(words[start : start + SPAN]) for start in starts)
        filled.append([found.get(str(i), "").strip() or kept for i, kept in enumerate(own)])
    return filled


def rewrite(words: Sequence[str], starts: Sequence[int], fills: Sequence[str]) -> str:
    """The words with each span replaced."""
    changed = list(words)
    for start, new in reversed(list(zip(starts, fills, strict=True))):
        changed[start : start + SPAN] = [new]
    return " ".join(changed)


def perturbed(scorer: Scorer, filler: Scorer, ids: Sequence[int], seed: int) -> Steps[Tensor]:
    """DetectGPT: log-probabilities of copies with 15% of their words refilled, none made longer."""
    words = scorer.tokenizer.decode(ids).split(" ")
    count, rng = max(int(0.3 * len(words) / 4), len(words) >= SPAN), np.random.default_rng(seed)
    layouts = [spans(len(words), count, rng) for _ in range(COPIES)]
    yield Progress(message="T5 is rewording copies")
    pairs = zip(layouts, fill(filler, words, layouts, seed), strict=True)
    texts = [scorer.encode(rewrite(words, *pair))[: len(ids)] for pair in pairs]
    found: list[Tensor] = []
    for some in (texts[: COPIES // 2], texts[COPIES // 2 :]):
        yield Progress(message="Scoring reworded copies", fraction=(1 + len(found)) / COPIES)
        found += tokens.likelihoods(scorer.model, some)
    return pad_sequence(found, batch_first=True, padding_value=torch.nan)


def continued(scorer: Scorer, ids: Sequence[int], log_p: Tensor, seed: int) -> Steps[Tensor]:
    """DNA-GPT: log-probabilities of copies whose second half is sampled, to the same length."""
    half = len(ids) // 2
    found = log_p.repeat(COPIES, 1)
    draws = generation.sample(
        scorer.model, ids[:half], seed, copies=COPIES, banned=scorer.tokenizer.all_special_ids
    )
    for i, (_, drawn) in enumerate(islice(draws, len(ids) - half)):
        found[:, half - 1 + i] = drawn
        yield Progress(message="Writing other endings", fraction=i / half)
    return found
