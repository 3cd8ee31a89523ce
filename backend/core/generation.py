"""Sampling from a causal language model, a token at a time so that it can stream and stop."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor


def sample(
    model: Any,
    prompt: Sequence[int],
    seed: int,
    temperature: float = 1.0,
    copies: int = 1,
    banned: Sequence[int] = (),
) -> Iterator[tuple[Tensor, Tensor]]:
    """Without end, each copy's next token and the log-probability that the model gave it.

    Temperature 0 takes the likeliest. The draws come from the seed alone, on any device.
    """
    generator = torch.Generator().manual_seed(seed)
    ids, cache = torch.tensor([prompt]), None
    while True:
        with torch.no_grad():
            out = model(ids.to(model.device), cache=cache, use_cache=True, logits_to_keep=1)
        if cache is None and copies > 1:  # the prompt is read once for all
            out.cache.batch_repeat_interleave(copies)
        cache, log_p = out.cache, out.logits[:, -1].float().log_softmax(-1).cpu().expand(copies, -1)
        allowed = log_p.index_fill(1, torch.tensor(banned, dtype=torch.long), -torch.inf)
        if temperature:
            totals = (allowed / temperature).softmax(-1).double().cumsum(-1)
            draws = torch.rand(copies, 1, generator=generator, dtype=torch.float64)
            ids = torch.searchsorted(totals, draws * totals[:, -1:], right=True)
        else:
            ids = allowed.argmax(-1, keepdim=True)
        yield ids[:, 0], log_p.gather(1, ids)[:, 0]
