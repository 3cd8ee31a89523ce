"""Loading Granite, or a model like it, and running a text through it under several rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from backend.core.contract.needs import Checkpoint
from backend.core.contract.results import Steps
from backend.core.models import hub, language, loading
from backend.engines.moe import hook
from backend.engines.moe.method import Mask, Rule, Scores

BATCH_TOKENS = 512  # rules share a pass up to this size, and so one reading of the weights


class Experts(nn.Module):
    """A layer's experts, which skip pairs of weight 0.

    The weights stay as stored, which for bfloat16 is half the memory with nothing lost.
    """

    def __init__(self, stock: Any, precision: torch.dtype) -> None:
        super().__init__()
        self.gate_up, self.down, self.act = stock.gate_up_proj, stock.down_proj, stock.act_fn
        self.precision = precision

    def one(self, expert: int, x: Tensor) -> Tensor:
        """One expert's answer to some tokens."""
        gate_up, down = (w[expert].to(self.precision) for w in (self.gate_up, self.down))
        a, b = nn.functional.linear(x.to(self.precision), gate_up).chunk(2, -1)
        return nn.functional.linear(self.act(a) * b, down)

    def forward(self, x: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
        """Σ_j g_ij·E_j(x_i)."""
        gates = x.new_zeros(len(x), len(self.down)).scatter_add_(1, indices, weights.to(x.dtype))
        out, narrow = torch.zeros_like(x), x.to(self.precision)
        for expert, gate in enumerate(gates.T):
            if len(rows := gate.nonzero()[:, 0]):
                out.index_add_(0, rows, gate[rows, None] * self.one(expert, narrow[rows]))
        return out


def _open(folder: Path) -> language.Scorer:
    scorer = language.open_model(folder, "auto")
    for name, parameter in scorer.model.named_parameters():
        if ".experts." not in name:
            parameter.data = parameter.data.float()
    for block in list(scorer.model.modules()):
        if hasattr(getattr(block, "experts", None), "gate_up_proj"):
            block.experts = Experts(block.experts, loading.dtype(hub.GRANITE_MOE))
    return scorer


def load(model: Checkpoint = hub.GRANITE_MOE) -> Steps[language.Scorer]:
    """The model, in float32 but for its experts."""
    return (yield from loading.load(model, _open))


@dataclass(frozen=True)
class Pass:
    """One text under one rule. Routing is (layers, tokens, experts); the rest is per prediction."""

    scores: Scores
    chosen: Mask
    kept: Mask
    losses: Scores
    predictions: list[int]

    @property
    def perplexity(self) -> float:
        """How many tokens the model hesitates between, on average."""
        return float(np.exp(self.losses.mean(dtype=np.float64)))


def passes(model: Any, ids: Sequence[int], rules: Sequence[Rule], seed: int = 0) -> Iterator[Pass]:
    """Run one text under each rule in turn. Each has the capacity of that text alone."""
    x, step = torch.tensor(ids, device=model.device), max(BATCH_TOKENS // len(ids), 1)
    for start in range(0, len(rules), step):
        yield from _together(model, x, rules[start : start + step], seed)


@torch.no_grad()
def _together(model: Any, x: Tensor, rules: Sequence[Rule], seed: int) -> list[Pass]:
    with hook.capped(model, rules, seed) as logs:
        logits = model(x.expand(len(rules), -1), use_cache=False).logits[:, :-1]
    return [
        Pass(
            np.array(log.scores),
            np.array(log.chosen),
            np.array(log.kept),
            nn.functional.cross_entropy(row, x[1:], reduction="none").cpu().numpy(),
            row.argmax(1).tolist(),
        )
        for row, log in zip(logits, logs, strict=True)
    ]
