"""Reading prompts with an edit at the last token, and training edits.

Only that token is edited, so all before it is computed once. A training step then takes a single
token of each example through the blocks above the edit.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import DynamicCache

from backend.core.contract import stopping
from backend.core.models import packing
from backend.core.models.continuations import Ids
from backend.core.models.verbalizer import Verbalizer
from backend.core.stats import pairing
from backend.engines.perfit import method
from backend.engines.perfit.data import Example
from backend.engines.perfit.method import Edit

BATCH, CLIP, AT_ONCE = 8, 0.3, 64


@torch.no_grad()
def _through(model: Any, prompts: Sequence[Ids]) -> tuple[Tensor, Any]:
    """One row: its last tokens' states as prompts x blocks x width, and its keys and values."""
    stopping.check()
    body, (ids, at, owners, last) = model.base_model, packing.row(prompts)
    mask = packing.additive(packing.causal(owners, len(ids))[None], model)
    states = (body.wte(ids.to(model.device)) + body.wpe(at.to(model.device)))[None]
    cache, found = DynamicCache(), []
    for block in body.h:
        states = block(states, cache, mask)
        found.append(states[0, last])
    return torch.stack(found, 1), cache


def last_states(model: Any, prompts: Sequence[Ids]) -> Tensor:
    """Prompts x blocks x width, with no edit."""
    return torch.cat([_through(model, prompts[part])[0] for part in packing.parts(prompts)])


class Editable:
    """The model, cut after so many blocks."""

    def __init__(self, model: Any, layer: int) -> None:
        self.model, self.layer = model, layer
        self._states: dict[Ids, Tensor] = {}
        # Each is blocks above x (keys, values) x heads x tokens x width.
        self._pasts: dict[Ids, Tensor] = {}

    def states(self, prompts: Sequence[Ids]) -> Tensor:
        """What an edit gets: each last token's state at the cut."""
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in self._states]
        for part in packing.parts(new) if new else ():
            states, cache = _through(self.model, new[part])
            above = torch.stack(
                [torch.cat([one.keys, one.values]) for one in cache.layers[self.layer :]]
            )
            pasts = above.split(list(map(len, new[part])), -2)
            for prompt, state, past in zip(new[part], states, pasts, strict=True):
                self._states[prompt], self._pasts[prompt] = state[self.layer - 1], past[..., :-1, :]
        return torch.stack([self._states[prompt] for prompt in prompts])

    def finish(self, prompts: Sequence[Ids], edited: Tensor) -> Tensor:
        """The final states, from edited ones."""
        stopping.check()
        owners = torch.arange(len(prompts))
        before = owners.repeat_interleave(torch.tensor([len(prompt) - 1 for prompt in prompts]))
        mask = packing.additive((torch.cat([before, owners]) == owners[:, None])[None], self.model)
        cache, states = DynamicCache(), edited[None]
        pasts = torch.cat([self._pasts[prompt] for prompt in prompts], -2)
        for layer, (keys, values) in enumerate(pasts, self.layer):
            cache.update(keys[None], values[None], layer)
            states = self.model.base_model.h[layer](states, cache, mask)
        final: Tensor = self.model.base_model.ln_f(states[0])
        return final

    @torch.no_grad()
    def read(self, prompts: Sequence[Ids], edits: Sequence[Edit]) -> Tensor:
        """The final states under some edits."""
        parts = [prompts[start:][:AT_ONCE] for start in range(0, len(prompts), AT_ONCE)]
        return torch.cat([self.finish(p, method.personalise(self.states(p), edits)) for p in parts])

    def fresh(self, rank: int, seed: int) -> Edit:
        """An edit that changes nothing yet."""
        return Edit(rank, self.model.config.n_embd, seed).to(self.model.device)


def train(
    model: Editable,
    labels: Verbalizer,
    pupils: Sequence[tuple[Edit, Sequence[Example]]],
    under: Sequence[Edit],
    rate: float,
    steps: int,
    seed: int,
) -> Iterator[None]:
    """Train each edit on its own examples, over the frozen edits `under` it.

    They share passes through the model, for speed, but nothing of one reaches another.
    """
    weights = [weight for edit, _ in pupils for weight in edit.parameters()]
    optimiser = torch.optim.AdamW(weights, rate, weight_decay=0.01)
    streams = [pairing.batches(len(examples), BATCH, seed) for _, examples in pupils]
    for step in range(steps):
        batch, edited = list[Example](), []
        for (edit, examples), rows in zip(pupils, streams, strict=True):
            batch += (own := [examples[row] for row in next(rows)])
            with torch.no_grad():
                given = method.personalise(model.states([e.prompt for e in own]), under)
            edited.append(edit(given))
        logits = labels.logits(model.finish([e.prompt for e in batch], torch.cat(edited)))
        wanted = torch.tensor([example.label for example in batch], device=logits.device)
        optimiser.zero_grad()
        (cross_entropy(logits, wanted, reduction="sum") / BATCH).backward()
        for edit, _ in pupils:
            torch.nn.utils.clip_grad_norm_(edit.parameters(), CLIP)
        optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimiser.step()
        yield
