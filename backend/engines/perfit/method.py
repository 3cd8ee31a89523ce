"""PerFit: personalise a frozen language model by two low-rank edits of its hidden state.

Liu, Yu, Dai, Li, Zhu, Yang, Chua and King, ICLR 2026, OpenReview Lwn67fk9e1.

A user's history, put in the prompt, shifts the model's hidden state (`personalisation_shift`). Most
of that shift is common to all users, and the rest needs few directions. So PerFit leaves the
history out of the prompt, and trains the shift itself, in two stages:

1. `collective_stage` trains one edit φ₁ on all users' histories together.
2. `personal_stage` freezes φ₁, and trains a smaller edit φ₂ᵤ on each user u's own history.

For user u the model then runs with h′ = φ₂ᵤ(φ₁(h)) in place of its hidden state h (`apply_edits`).

Where we depart from the paper: we edit one layer of a small model, at the prompt's last token only,
and the target is a label of one token. An edit starts as the identity, which suits short runs. The
order of the two edits, and that φ₁ stays frozen, are our reading.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from backend.core.models.continuations import Ids
from backend.core.stats import pairing
from backend.engines.perfit.data import HistoryItem

BATCH_SIZE = 8
GRADIENT_CLIP = 0.3
History = Sequence[HistoryItem]  # prompts, each with its label


def personalisation_shift(plain: Tensor, with_history: Tensor) -> Tensor:
    """A user's δ-vector, from the last states of their queries, each given as (queries, ...)."""
    # δ = mean h(history + query) − mean h(query)
    return with_history.mean(0) - plain.mean(0)


class LowRankEdit(nn.Module):
    """An edit of rank r: along the r orthonormal rows of R, the state is overwritten by W·h + b.

    It starts at W = R and b = 0, which changes nothing.
    """

    def __init__(self, rank: int, width: int, seed: int) -> None:
        super().__init__()
        drawn = torch.randn(rank, width, generator=torch.Generator().manual_seed(seed))
        self.raw = nn.Parameter(drawn / width**0.5)  # (r, width): R before it is orthonormal
        self.W = nn.Parameter(self.directions().detach().clone())  # (r, width)
        self.b = nn.Parameter(torch.zeros(rank))

    def directions(self) -> Tensor:
        """R: the rows of `raw` after Gram–Schmidt, so that R·Rᵀ = I whatever training does."""
        # raw·rawᵀ = L·Lᵀ, and R = L⁻¹·raw
        factor = torch.linalg.cholesky(self.raw @ self.raw.T)
        rows: Tensor = torch.linalg.solve_triangular(factor, self.raw, upper=False)
        return rows

    def forward(self, states: Tensor) -> Tensor:
        """Edit hidden states of shape (..., width)."""
        rows = self.directions()
        # φ(h) = h + Rᵀ(W·h + b − R·h)
        return states + (states @ (self.W - rows).T + self.b) @ rows


def apply_edits(states: Tensor, edits: Sequence[LowRankEdit]) -> Tensor:
    """Apply edits in order. PerFit's are the collective edit and then the user's."""
    # h′ = φ₂ᵤ(φ₁(h))
    for edit in edits:
        states = edit(states)
    return states


class SplitLanguageModel(Protocol):
    """The frozen model, split at the layer that is edited."""

    def states(self, prompts: Sequence[Ids]) -> Tensor:
        """The hidden state h of each prompt's last token at that layer: (prompts, width)."""

    def finish(self, prompts: Sequence[Ids], edited: Tensor) -> Tensor:
        """The final states, when the layers above get `edited` in place of h."""


@dataclass(frozen=True)
class EditTraining:
    """What edits are trained in, and for how long. The seed sets the order of the batches."""

    model: SplitLanguageModel
    label_logits: Callable[[Tensor], Tensor]  # from final states to (prompts, labels)
    learning_rate: float
    steps: int
    seed: int
    batch_size: int = BATCH_SIZE


def train_edits(
    training: EditTraining,
    edits: Sequence[LowRankEdit],
    histories: Sequence[History],
    frozen_edits: Sequence[LowRankEdit] = (),
    seeds: Sequence[int] = (),
) -> Iterator[None]:
    """Train each edit on its own history, on top of the `frozen_edits`. Yields after every step.

    The edits share passes through the model, but no gradient of one history reaches another's edit.
    With `seeds`, each history's batches follow its own seed, and not the training's.
    """
    model = training.model
    weights = [weight for edit in edits for weight in edit.parameters()]
    optimiser = torch.optim.AdamW(weights, training.learning_rate, weight_decay=0.01)
    batches = [
        pairing.batches(len(history), training.batch_size, seed)
        for history, seed in zip(histories, seeds or [training.seed] * len(histories), strict=True)
    ]
    for step in range(training.steps):
        items: list[HistoryItem] = []
        edited = []
        for edit, history, indices in zip(edits, histories, batches, strict=True):
            batch = [history[i] for i in next(indices)]
            with torch.no_grad():
                states = apply_edits(model.states([item.prompt for item in batch]), frozen_edits)
            items += batch
            edited.append(edit(states))

        # L = Σ_edits mean over the edit's batch of −log p(label | prompt, h′)
        final_states = model.finish([item.prompt for item in items], torch.cat(edited))
        logits = training.label_logits(final_states)
        labels = torch.tensor([item.label for item in items], device=logits.device)
        loss = cross_entropy(logits, labels, reduction="sum") / training.batch_size

        optimiser.zero_grad()
        loss.backward()
        for edit in edits:
            torch.nn.utils.clip_grad_norm_(edit.parameters(), GRADIENT_CLIP)
        optimiser.param_groups[0]["lr"] = training.learning_rate * (1 - step / training.steps)
        optimiser.step()
        yield


def collective_stage(
    training: EditTraining, collective: LowRankEdit, histories: Sequence[History]
) -> Iterator[None]:
    """Stage 1: train φ₁ on the pooled histories of all users."""
    pooled = [item for history in histories for item in history]
    return train_edits(training, [collective], [pooled])


def personal_stage(
    training: EditTraining,
    collective: LowRankEdit,
    personal: Sequence[LowRankEdit],
    histories: Sequence[History],
) -> Iterator[None]:
    """Stage 2: train each user's φ₂ᵤ on that user's history, on top of the frozen φ₁."""
    return train_edits(training, personal, histories, frozen_edits=[collective])
