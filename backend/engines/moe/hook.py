"""Capacity-aware routing inside a transformers model, by a hook on each of its routers.

In Granite, OLMoE, Mixtral and Qwen-MoE alike a router returns its logits, and the weights and
indices of each token's experts. The hook rewrites the last two; shared experts stay uncapped.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backend.core.contract import stopping
from backend.core.contract.errors import InputError
from backend.engines.moe import method
from backend.engines.moe.method import Mask, Rule, Scores


@dataclass
class Log:
    """What one rule saw and did, layer by layer, with no padding."""

    rule: Rule
    rng: np.random.Generator
    scores: list[Scores] = field(default_factory=list)
    chosen: list[Mask] = field(default_factory=list)
    kept: list[Mask] = field(default_factory=list)


def routers(model: Any) -> list[Any]:
    """The model's routers, from the first layer on."""
    found = [module for module in model.modules() if type(module).__name__.endswith("TopKRouter")]
    if not found:
        raise InputError(
            f"{type(model).__name__} has no router that we can cap. Granite MoE, OLMoE, Mixtral "
            "and Qwen-MoE models have."
        )
    return found


@contextmanager
def capped(
    model: Any, rules: Sequence[Rule], seed: int = 0, attention_mask: Tensor | None = None
) -> Iterator[list[Log]]:
    """Cap the model's passes while this is open. Several rules share the batch's rows equally."""
    logs = [Log(rule, np.random.default_rng(seed)) for rule in rules]
    real = None if attention_mask is None else attention_mask.flatten().bool().cpu().numpy()
    with ExitStack() as hooks:
        for layer, router in enumerate(routers(model)):
            hooks.enter_context(router.register_forward_hook(partial(_reroute, layer, logs, real)))
        yield logs


def _reroute(
    layer: int, logs: list[Log], real: Mask | None, _router: Any, _inputs: Any, output: Any
) -> tuple[Tensor, Tensor, Tensor] | None:
    stopping.check()
    logits, weights, indices = output
    scores = logits.detach().float().softmax(-1).cpu().numpy()
    chosen = np.zeros(scores.shape, bool)
    np.put_along_axis(chosen, indices.cpu().numpy(), True, 1)
    kept, shares = chosen.copy(), method.gates(scores, chosen, chosen, renormalise=False)
    for log, part in zip(logs, np.split(np.arange(len(scores)), len(logs)), strict=True):
        if len(rows := part if real is None else part[real[part]]):
            log.scores.append(scores[rows])
            log.chosen.append(chosen[rows])
            log.kept.append(method.keep(scores[rows], chosen[rows], log.rule, log.rng, layer))
            kept[rows] = log.kept[-1]
            shares[rows] = method.gates(
                scores[rows], chosen[rows], kept[rows], log.rule.renormalise
            )
    if (kept == chosen).all():
        return None
    # Slots that a token does not fill name some expert with weight 0, which every backend takes.
    slots = torch.from_numpy(shares).to(weights.device).topk(max(int(kept.sum(1).max()), 1))
    return logits, (slots.values * weights.sum(1, keepdim=True)).to(weights.dtype), slots.indices
