"""Several texts in one row, with no padding: a mask keeps them from seeing each other."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any

import torch
from torch import Tensor

from backend.core.contract import stopping
from backend.core.models import products

ROW_TOKENS = 384
SHARED = -1  # the owner of a token that all the texts may see


def additive(visible: Tensor, model: Any) -> Tensor:
    """What attention adds to its scores, for a table of queries by keys that says who sees what."""
    mask = torch.where(visible, 0.0, torch.finfo(model.dtype).min)
    return mask.to(model.device, model.dtype).unsqueeze(-3)


def causal(owners: Tensor, last: int) -> Tensor:
    """For each of the `last` tokens, which it sees: earlier ones, of its own text or shared."""
    at = torch.arange(len(owners))
    return (at <= at[-last:, None]) & ((owners == owners[-last:, None]) | (owners == SHARED))


def row(texts: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The tokens, the place of each in its text, its owner, and where each text's last one is."""
    laid = [(token, at, i) for i, text in enumerate(texts) for at, token in enumerate(text)]
    ids, positions, owners = torch.tensor(laid).T
    return ids, positions, owners, torch.tensor(list(map(len, texts))).cumsum(0) - 1


def parts(texts: Sequence[Sequence[int]]) -> list[slice]:
    """The texts in order, in rows short enough for attention to stay cheap."""
    starts, filled = [0], 0
    for i, text in enumerate(texts):
        if filled and filled + len(text) > ROW_TOKENS:
            starts, filled = [*starts, i], 0
        filled += len(text)
    return [slice(*ends) for ends in pairwise([*starts, len(texts)])]


@torch.no_grad()
def growing(
    model: Any, prompts: Sequence[Sequence[int]], most: int, ends: Callable[[list[int]], bool]
) -> Iterator[list[tuple[int, ...]]]:
    """The greedy answers of `generation.complete`, after each token.

    The prompts' common opening is held once.
    """
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    opening = [alike[0] for alike in takewhile(lambda tokens: len(set(tokens)) == 1, columns)]
    fresh = [(token, at, SHARED) for at, token in enumerate(opening)]
    fresh += [(p[at], at, i) for i, p in enumerate(prompts) for at in range(len(opening), len(p))]
    answers: list[list[int]] = [[] for _ in prompts]
    owners, cache = torch.empty(0, dtype=torch.long), None
    while fresh:
        stopping.check()
        ids, positions, whose = torch.tensor(fresh).T
        owners = torch.cat([owners, whose])
        last = {owner: row for row, (_, _, owner) in enumerate(fresh) if owner != SHARED}
        with products.fastest():
            out = model(
                ids[None].to(model.device),
                position_ids=positions[None].to(model.device),
                attention_mask=additive(causal(owners, len(fresh))[None], model),
                logits_to_keep=torch.tensor(list(last.values()), device=model.device),
                cache=cache,
                use_cache=True,
            )
        cache, fresh = out.cache, []
        for i, token in zip(last, out.logits[0].argmax(-1).tolist(), strict=True):
            answers[i].append(token)
            if len(answers[i]) < most and not ends(answers[i]):
                fresh.append((token, len(prompts[i]) + len(answers[i]) - 1, i))
        yield [tuple(answer) for answer in answers]
