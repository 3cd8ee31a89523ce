"""PrefixMemory-Tuning: take the prefix out of attention, so that it does not fade on long inputs.

Wang, Chen, Li, Liang, Lee, Kawaguchi and Hu, ICLR 2026, arXiv 2506.13674.

Prefix tuning puts p trained keys and values in front of the input's, inside one softmax. A head's
output at token i is then exactly

    o_i = (1 − α_i)·(attention over the input) + α_i·(attention over the prefix),

so prefix and input compete for the share α_i: a long input drowns the prefix, and a long prefix the
input. The paper replaces α_i by a constant, and the prefix's softmax by the linear attention
φ(q_i)ᵀ·Σ_j φ(k_j)·v_jᵀ. That sum becomes a free matrix M, the memory:

    o_i = (attention over the input) + φ(q_i)ᵀ·M.

`add_memories` gives a frozen model its matrices M, and `train` fits them to the task's ordinary
loss. The last three functions measure what the paper's argument rests on.

Where we depart from the paper: the models are SmolLM2 135M and distilgpt2. That every query head of
every layer has its own M, which starts at zero, and that q is read before its rotary embedding and
is not scaled by 1/√d, are our reading. The baselines, prefix tuning and LoRA, are in `tuners.py`.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, gelu

from backend.core.models.tuning import ClippedAdamW
from backend.engines.prefix_memory.architectures import attention_parts

Batch = TypeVar("Batch")
FeatureMap = Callable[[Tensor], Tensor]  # φ, which acts on each element
FEATURE_MAPS: dict[str, FeatureMap] = {"elu": elu, "gelu": gelu}


def memory_term(queries: Tensor, memory: Tensor, feature_map: FeatureMap) -> Tensor:
    """What the memory adds to each head's output.

    `memory` is (heads, d, d). `queries` and the result are (..., heads·d), with heads side by side.
    """
    features = feature_map(queries).unflatten(-1, memory.shape[:2])  # (..., heads, d)
    # φ(q)ᵀ·M, head by head
    return torch.einsum("...hi,hij->...hj", features, memory).flatten(-2)


def attach_memory(
    query_projection: nn.Module,
    output_projection: nn.Module,
    memory: Tensor,
    feature_map: FeatureMap,
) -> None:
    """Make an attention layer add its memory's term, before the output projection."""
    queries: list[Tensor] = []
    heads, head_width, _ = memory.shape

    def keep_queries(_layer: Any, _inputs: Any, projected: Tensor) -> None:
        queries.append(projected[..., : heads * head_width])  # in GPT-2, keys and values follow

    def add_term(_layer: Any, inputs: tuple[Tensor]) -> Tensor:
        (attention_output,) = inputs
        # o_i = softmax(q_i·Kᵀ/√d)·V + φ(q_i)ᵀ·M
        return attention_output + memory_term(queries.pop(), memory, feature_map)

    query_projection.register_forward_hook(keep_queries)
    output_projection.register_forward_pre_hook(add_term)


def add_memories(model: Any, feature_map: FeatureMap, start: Tensor | None = None) -> list[Tensor]:
    """Give every layer of a frozen model a memory, and return the memories to be trained.

    `start` is (layers, heads, d, d). By default M = 0, which leaves the model's outputs unchanged.
    """
    parts = attention_parts(model)
    if start is None:
        width = parts.head_width
        start = torch.zeros(len(parts.projections), parts.query_heads, width, width)
    memories = [layer.to(model.device, torch.float32).clone().requires_grad_() for layer in start]
    for projections, memory in zip(parts.projections, memories, strict=True):
        attach_memory(*projections, memory, feature_map)
    return memories


def rate_share(step: int, steps: int, warm_up: int) -> float:
    """A step's share of the learning rate: it rises for `warm_up` steps, then falls to 0."""
    if step < warm_up:
        return (step + 1) / (warm_up + 1)
    return 1 - (step - warm_up) / (steps - warm_up)


def train(
    weights: list[Tensor],
    task_loss: Callable[[Batch], Tensor],
    batches: Iterable[Batch],
    learning_rate: float,
    steps: int,
    warm_up: int = 0,
) -> Iterator[float]:
    """Fit `weights`, and nothing else of the model, to the task. Yields each step's loss.

    The weights are the memories, or a baseline's. Gradients are clipped, since φ is unbounded.
    """
    optimiser = ClippedAdamW(weights, learning_rate)
    for step, batch in enumerate(islice(batches, steps)):
        loss = task_loss(batch)
        # ∂L/∂M = Σ_i φ(q_i)·(∂L/∂o_i)ᵀ, by autograd.
        optimiser.step(loss, rate_share(step, steps, warm_up))
        yield loss.item()


def attention_weights(queries: Tensor, keys: Tensor, visible: Tensor) -> Tensor:
    """Each query's attention to the keys that are `visible` to it: (..., queries, keys)."""
    # softmax(q·kᵀ/√d)
    scores = queries @ keys.mT / queries.shape[-1] ** 0.5
    attention: Tensor = scores.masked_fill(~visible, -torch.inf).softmax(-1)
    return attention


def prefix_share(attention: Tensor, prefix_length: int) -> Tensor:
    """The part α of each query's attention that goes to the first `prefix_length` keys."""
    # α_i = Z_prefix / (Z_prefix + Z_input), where Z sums exp(q_i·k_j/√d) over keys j
    return attention[..., :prefix_length].sum(-1)


def shift_spectrum(shifts: Tensor) -> Tensor:
    """How a method's shifts of the attention output, (examples, width), spread over directions.

    Returns the eigenvalues of their covariance as shares of the total, the largest first. A head's
    prefix can only shift within the span of its p values, but a memory in every direction.
    """
    eigenvalues: Tensor = torch.linalg.svdvals(shifts - shifts.mean(0)) ** 2
    return eigenvalues / eigenvalues.sum().clamp(min=1e-30)
