"""Sampling from a causal language model, a token at a time so that it can stream and stop."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from backend.core.contract import stopping


def _draw(logits: Tensor, generator: torch.Generator) -> Tensor:
    totals = logits.softmax(-1).double().cumsum(-1)
    draws = torch.rand(len(logits), 1, generator=generator, dtype=torch.float64)
    return torch.searchsorted(totals, draws * totals[:, -1:], right=True)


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
        ids = _draw(allowed / temperature, generator) if temperature else allowed.argmax(-1, True)
        yield ids[:, 0], log_p.gather(1, ids)[:, 0]


@torch.no_grad()
def complete(
    model: Any,
    prompts: Sequence[Sequence[int]],
    most: int,
    generator: torch.Generator | None = None,
    copies: int = 1,
    ends: Callable[[list[int]], bool] = lambda answer: False,
    top_k: int = 0,
    prefix: Sequence[int] = (),
) -> list[tuple[int, ...]]:
    """Several prompts' answers at once: `copies` of each in a row, of at most `most` tokens.

    With no `generator` it takes the likeliest tokens; with `top_k` it draws among that many. An
    answer stops once `ends` says so. A `prefix` stands before every prompt, and is read only once.
    """
    rows = [torch.tensor(prompt) for prompt in prompts]
    ids, mask = (
        pad_sequence(part, True, padding_side="left").to(model.device)
        for part in (rows, [torch.ones_like(row) for row in rows])
    )
    answers: list[list[int]] = [[] for _ in range(len(rows) * copies)]
    going, cache = list(range(len(answers))), None
    if prefix:
        cache = model(ids.new_tensor([prefix]), use_cache=True, logits_to_keep=1).cache
        cache.batch_repeat_interleave(len(rows))
        mask = torch.nn.functional.pad(mask, (len(prefix), 0), value=1)
    for step in range(most):
        stopping.check()
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        options = {"attention_mask": mask, "position_ids": positions, "logits_to_keep": 1}
        out = model(ids, cache=cache, use_cache=True, **options)
        logits = out.logits[:, -1].float().cpu()
        if not step:  # each prompt is read once for all its copies
            out.cache.batch_repeat_interleave(copies)
            logits, mask = logits.repeat_interleave(copies, 0), mask.repeat_interleave(copies, 0)
        if top_k:
            logits = logits.masked_fill(logits < logits.topk(top_k).values[:, -1:], -torch.inf)
        tokens = _draw(logits, generator) if generator else logits.argmax(-1, keepdim=True)
        for row, token in zip(going, tokens[:, 0].tolist(), strict=True):
            answers[row].append(token)
        if not (unfinished := [i for i, row in enumerate(going) if not ends(answers[row])]):
            break
        cache = out.cache
        if len(unfinished) < len(going):
            cache.batch_select_indices(torch.tensor(unfinished, device=model.device))
            going, tokens, mask = (
                [going[i] for i in unfinished],
                tokens[unfinished],
                mask[unfinished],
            )
        ids, mask = tokens.to(model.device), torch.nn.functional.pad(mask, (0, 1), value=1)
    return [tuple(answer) for answer in answers]
