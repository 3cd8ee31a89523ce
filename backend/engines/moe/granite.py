"""The real model, with our routing in place of its own for the length of one pass."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backend.core import hub, language, models, stopping
from backend.core.results import Steps
from backend.engines.moe import method
from backend.engines.moe.method import Mask, Scores

Rule = Callable[[Scores, Mask], Mask]  # router scores and dropless routing -> kept pairs


@dataclass(frozen=True)
class Pass:
    """One text under one rule. Routing is (layers, tokens, experts); the rest is per prediction."""

    scores: Scores
    chosen: Mask
    kept: Mask
    losses: Scores
    predictions: list[int]


def _open(folder: Path) -> language.Scorer:
    """The experts stay in bfloat16, as stored: half the memory, and nothing is lost."""
    scorer = language.open_model(folder, torch.bfloat16)
    for name, parameter in scorer.model.named_parameters():
        if ".experts." not in name:
            parameter.data = parameter.data.float()
    return scorer


def load() -> Steps[language.Scorer]:
    """Granite, which only `forward` can run."""
    return (yield from models.load(hub.GRANITE_MOE, _open))


@torch.no_grad()
def forward(model: Any, ids: Sequence[int], rules: Sequence[Rule]) -> list[Pass]:
    """Run one text under several rules, as one batch in which each row has its own capacity."""
    blocks = [layer.block_sparse_moe for layer in model.model.layers]
    logs: list[list[tuple[Scores, Mask, Mask]]] = [[] for _ in rules]
    x = torch.tensor([ids], device=model.device)
    try:
        for block in blocks:
            block.forward = functools.partial(_layer, block, rules, logs)
        states = model.model(x.expand(len(rules), -1), use_cache=False).last_hidden_state
    finally:
        for block in blocks:
            vars(block).pop("forward", None)
    passes = []
    for state, log in zip(states, logs, strict=True):
        stopping.check()
        logits = model.lm_head(state[:-1]) / model.config.logits_scaling
        losses = torch.nn.functional.cross_entropy(logits, x[0, 1:], reduction="none")
        scores, chosen, kept = map(np.array, zip(*log, strict=True))
        passes.append(Pass(scores, chosen, kept, losses.cpu().numpy(), logits.argmax(1).tolist()))
    return passes


def _layer(
    block: Any, rules: Sequence[Rule], logs: list[list[tuple[Scores, Mask, Mask]]], x: Tensor
) -> Tensor:
    """Σ_j g_ij·E_j(x_i) over kept pairs. g is the model's own gate: nothing is renormalised."""
    stopping.check()
    gates = []
    every = (x @ block.router.weight.T).softmax(-1).cpu().numpy()  # (rules, tokens, experts)
    for scores, rule, log in zip(every, rules, logs, strict=True):
        chosen = method.dropless(scores, block.router.top_k)
        kept = rule(scores, chosen)
        log.append((scores, chosen, kept))
        gates.append(scores * kept / (scores * chosen).sum(1, keepdims=True))
    gate, flat = torch.from_numpy(np.concatenate(gates)).to(x.device), x.flatten(0, 1)
    out, experts = torch.zeros_like(flat), block.experts
    for j in range(gate.shape[1]):
        if len(rows := gate[:, j].nonzero()[:, 0]):
            a, b = (flat[rows] @ experts.gate_up_proj[j].float().T).chunk(2, -1)
            answer = (experts.act_fn(a) * b) @ experts.down_proj[j].float().T
            out.index_add_(0, rows, gate[rows, j, None] * answer)
    return out.view_as(x)


def uncapped(scores: Scores, chosen: Mask) -> Mask:
    """The rule that drops nothing."""
    return chosen


def capped(gamma: float, policy: str, devices: int, per_device: bool, seed: int) -> Rule:
    """The rule for one of the paper's policies."""
    rng = np.random.default_rng(seed)
    return lambda scores, chosen: method.keep(
        scores, chosen, gamma, policy, devices, per_device, rng
    )
