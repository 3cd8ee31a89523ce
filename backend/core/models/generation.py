"""Generating text with a causal language model, a token at a time so that it can stream and stop.

`decode` is the one decoding loop. The functions after it choose how it picks tokens, and what of
each step they pass on.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from backend.core.contract import stopping

Tokens = Sequence[int]
StopRule = Callable[[list[int]], bool]  # whether a completion is finished


@dataclass(frozen=True)
class DecodingStep:
    """Every completion so far, with this step's tokens and logits for the unfinished ones."""

    completions: list[tuple[int, ...]]
    tokens: Tensor  # (unfinished, 1)
    logits: Tensor  # (unfinished, vocabulary)


def _never(completion: list[int]) -> bool:
    return False


def _greedy(logits: Tensor) -> Tensor:
    return logits.argmax(-1, keepdim=True)


def _draw(logits: Tensor, generator: torch.Generator) -> Tensor:
    """Sample a token for each row by inverting its cumulative distribution."""
    totals = logits.softmax(-1).double().cumsum(-1)
    draws = torch.rand(len(logits), 1, generator=generator, dtype=torch.float64)
    return torch.searchsorted(totals, draws * totals[:, -1:], right=True)


@torch.no_grad()
def decode(
    model: Any,
    prompts: Sequence[Tokens],
    choose: Callable[[Tensor], Tensor] = _greedy,
    max_tokens: int | None = None,
    copies: int = 1,
    ends: StopRule = _never,
    prefix: Tokens = (),
) -> Iterator[DecodingStep]:
    """Extend `copies` completions of each prompt, yielding after every token.

    `choose` maps logits (rows, vocabulary) on the CPU to tokens (rows, 1). A completion leaves the
    batch once `ends` says so. `prefix` stands before every prompt, and is computed only once.
    """
    rows = [torch.tensor(prompt) for prompt in prompts]
    ids = pad_sequence(rows, True, padding_side="left").to(model.device)
    mask = pad_sequence([torch.ones_like(row) for row in rows], True, padding_side="left")
    mask, cache = mask.to(model.device), None
    if prefix:
        cache = model(ids.new_tensor([prefix]), use_cache=True, logits_to_keep=1).cache
        cache.batch_repeat_interleave(len(rows))
        mask = pad(mask, (len(prefix), 0), value=1)
    completions: list[list[int]] = [[] for _ in range(len(rows) * copies)]
    active = list(range(len(completions)))
    for step in count() if max_tokens is None else range(max_tokens):
        stopping.check()
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        options = {"attention_mask": mask, "position_ids": positions, "logits_to_keep": 1}
        out = model(ids, cache=cache, use_cache=True, **options)
        cache, logits = out.cache, out.logits[:, -1].float().cpu()
        if step == 0 and copies > 1:  # each prompt is read once for all its copies
            cache.batch_repeat_interleave(copies)
            logits, mask = logits.repeat_interleave(copies, 0), mask.repeat_interleave(copies, 0)
        tokens = choose(logits)
        for row, token in zip(active, tokens[:, 0].tolist(), strict=True):
            completions[row].append(token)
        yield DecodingStep(list(map(tuple, completions)), tokens, logits)
        unfinished = [i for i, row in enumerate(active) if not ends(completions[row])]
        if not unfinished:
            return
        if len(unfinished) < len(active):
            cache.batch_select_indices(torch.tensor(unfinished, device=model.device))
            active = [active[i] for i in unfinished]
            tokens, mask = tokens[unfinished], mask[unfinished]
        ids, mask = tokens.to(model.device), pad(mask, (0, 1), value=1)


def sample(
    model: Any,
    prompt: Tokens,
    seed: int,
    temperature: float = 1.0,
    copies: int = 1,
    banned: Tokens = (),
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each copy's next token and the log-probability that the model gave it, without end.

    Temperature 0 decodes greedily. The draws depend on the seed alone, on any device.
    """
    generator = torch.Generator().manual_seed(seed)
    banned_ids = torch.tensor(banned, dtype=torch.long)

    def choose(logits: Tensor) -> Tensor:
        allowed = logits.log_softmax(-1).index_fill(1, banned_ids, -torch.inf)
        return _draw(allowed / temperature, generator) if temperature else _greedy(allowed)

    for step in decode(model, [prompt], choose, copies=copies):
        yield step.tokens[:, 0], step.logits.log_softmax(-1).gather(1, step.tokens)[:, 0]


def complete(
    model: Any,
    prompts: Sequence[Tokens],
    max_tokens: int,
    generator: torch.Generator | None = None,
    copies: int = 1,
    ends: StopRule = _never,
    top_k: int = 0,
) -> list[tuple[int, ...]]:
    """Return the finished completions of several prompts, with each prompt's copies together.

    Decoding is greedy without a `generator`. With `top_k`, it samples among that many tokens.
    """

    def choose(logits: Tensor) -> Tensor:
        if top_k:
            logits = logits.masked_fill(logits < logits.topk(top_k).values[:, -1:], -torch.inf)
        return _draw(logits, generator) if generator else _greedy(logits)

    completions: list[tuple[int, ...]] = [()] * (len(prompts) * copies)
    for step in decode(model, prompts, choose, max_tokens, copies, ends):
        completions = step.completions
    return completions


def shared_prefix_length(*sequences: tuple[int, ...]) -> int:
    """Count the tokens that all the sequences start with."""
    first, last = min(sequences), max(sequences)
    pairs = enumerate(zip(first, last, strict=False))
    return next((i for i, (a, b) in pairs if a != b), len(first))


def stream_greedy(
    model: Any, prompts: Sequence[Tokens], max_tokens: int, ends: StopRule
) -> Iterator[list[tuple[int, ...]]]:
    """Yield the greedy completions after every token. The prompts' shared start is read once."""
    if not prompts:
        return
    shared = shared_prefix_length(*(tuple(prompt[:-1]) for prompt in prompts))
    rests = [prompt[shared:] for prompt in prompts]
    for step in decode(model, rests, max_tokens=max_tokens, ends=ends, prefix=prompts[0][:shared]):
        yield step.completions
