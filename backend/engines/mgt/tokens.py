"""What one forward pass says of each token: all that the single-pass detectors need."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from backend.core.contract import stopping

ROWS = 8  # of logits at a time: they stay in the processor's cache, which all of them do not
FIELDS = ("log_p", "rank", "mean", "variance", "cross")
Chunks = tuple[Tensor, ...]


@torch.no_grad()
def read(model: Any, ids: Sequence[int], observer: Any = None) -> dict[str, Tensor]:
    """For each token after the first: its log-probability and its rank from 1, and the mean and
    variance that the log-probability has when the model itself picks the token.

    `cross` is the cross-entropy from the observer's guesses to the model's, or without an observer
    the entropy. It is one longer than the rest: it also covers the guess after the last token.
    """
    x = torch.tensor([ids], device=model.device)
    logits, watched = (_logits(model, x), None) if observer is None else _both(model, observer, x)
    rows = []
    for i, (chunk, targets) in enumerate(zip(logits, x[0].roll(-1).split(ROWS), strict=True)):
        log_p = chunk.float().log_softmax(-1)
        own = log_p.gather(1, targets[:, None])
        weighted = log_p.exp().mul_(log_p)
        mean = weighted.sum(1)
        variance = (weighted.mul_(log_p).sum(1) - mean.square()).clamp(min=0)
        cross = -mean if watched is None else -watched[i].float().softmax(-1).mul_(log_p).sum(1)
        rank = (log_p > own).sum(1, dtype=torch.int32) + 1
        rows.append(torch.stack([own[:, 0], rank, mean, variance, cross]))
    *scores, cross = torch.cat(rows, 1).cpu()
    return dict(zip(FIELDS, [*(score[:-1] for score in scores), cross], strict=True))


@torch.no_grad()
def likelihoods(model: Any, texts: Sequence[Sequence[int]]) -> list[Tensor]:
    """The log-probabilities alone. Padding comes last, where no real token looks."""
    x = pad_sequence([torch.tensor(ids) for ids in texts], batch_first=True).to(model.device)
    pairs = zip(_logits(model, x), x.roll(-1, 1).view(-1, 1).split(ROWS), strict=True)
    found = torch.cat([chunk.float().log_softmax(-1).gather(1, target) for chunk, target in pairs])
    return [row[: len(ids) - 1] for row, ids in zip(found.view(x.shape).cpu(), texts, strict=True)]


def stack(readings: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Readings as one batch in float64, padded with NaN."""

    def padded(rows: list[Tensor]) -> Tensor:
        return pad_sequence([row.movedim(-1, 0) for row in rows], False, torch.nan).movedim(0, -1)

    return {name: padded([each[name] for each in readings]).double() for name in readings[0]}


def cut(reading: Mapping[str, Tensor], length: int) -> dict[str, Tensor]:
    """The reading of the first `length` tokens, which no later token had a say in."""
    return {name: row[..., : length - (name != "cross")] for name, row in reading.items()}


def _both(model: Any, observer: Any, x: Tensor) -> tuple[Chunks, Chunks]:
    """With one thread to a pass, the two go side by side: the same digits in half the wait."""
    if torch.get_num_threads() > 1 or x.device.type != "cpu":
        return _logits(model, x), _logits(observer, x)
    with ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,)) as beside:
        watched = beside.submit(_logits, observer, x)
        return _logits(model, x), watched.result()


@torch.no_grad()
def _logits(model: Any, x: Tensor) -> Chunks:
    stopping.check()
    return tuple(model(x, use_cache=False).logits.flatten(0, 1).split(ROWS))
