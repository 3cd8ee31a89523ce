"""A model split at the edited layer, with a cache that makes training an edit fast.

Only a prompt's last token is edited, so all tokens before it are computed once. A training step
then takes a single token of each example through the blocks above the edit.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from backend.core.contract import stopping
from backend.core.models import packing
from backend.core.models.continuations import Ids
from backend.engines.perfit.architectures import DecoderParts
from backend.engines.perfit.method import LowRankEdit, apply_edits

PROMPTS_PER_PASS = 64


@torch.no_grad()
def _forward_packed(model: Any, prompts: Sequence[Ids]) -> tuple[Tensor, Any]:
    """Run prompts packed in one row, with no edit.

    Returns their last tokens' states as (prompts, blocks, width), and the row's keys and values.
    """
    stopping.check()
    parts = DecoderParts(model)
    ids, positions, prompt_of, last = packing.row(prompts)
    mask = packing.additive(packing.causal(prompt_of, len(ids))[None], model)
    states, cache = parts.embed(ids, positions), DynamicCache()
    run, by_block = parts.runner(positions, mask, cache), []
    for block in parts.blocks:
        states = run(block, states)
        by_block.append(states[0, last])
    return torch.stack(by_block, 1), cache


def last_states(model: Any, prompts: Sequence[Ids]) -> Tensor:
    """Each prompt's last token's state after every block, unedited: (prompts, blocks, width)."""
    return torch.cat([_forward_packed(model, prompts[part])[0] for part in packing.parts(prompts)])


class SplitDecoder:
    """The model, split where the setting `layer` says. It is a `method.SplitLanguageModel`."""

    def __init__(self, model: Any, layer: int) -> None:
        self.model, self.layer, self.parts = model, layer, DecoderParts(model)
        self.depth = self.parts.block_of(layer)  # the blocks below the split
        self._states: dict[Ids, Tensor] = {}
        # The keys and values of all tokens but the last: (blocks above, 2, heads, tokens, width).
        self._pasts: dict[Ids, Tensor] = {}

    def _cache(self, prompts: Sequence[Ids]) -> None:
        states, cache = _forward_packed(self.model, prompts)
        above = [torch.cat([block.keys, block.values]) for block in cache.layers[self.depth :]]
        pasts = torch.stack(above).split([len(prompt) for prompt in prompts], -2)
        for prompt, state, past in zip(prompts, states, pasts, strict=True):
            self._states[prompt] = state[self.depth - 1]
            self._pasts[prompt] = past[..., :-1, :]

    def states(self, prompts: Sequence[Ids]) -> Tensor:
        """What an edit gets: the state of each prompt's last token at the split."""
        if new := [prompt for prompt in dict.fromkeys(prompts) if prompt not in self._states]:
            for part in packing.parts(new):
                self._cache(new[part])
        return torch.stack([self._states[prompt] for prompt in prompts])

    def finish(self, prompts: Sequence[Ids], edited: Tensor) -> Tensor:
        """Run the edited states through the blocks above the split, to the final states."""
        stopping.check()
        # The row holds every prompt's earlier tokens, and then every prompt's last token.
        last_of = torch.arange(len(prompts))
        earlier_of = last_of.repeat_interleave(torch.tensor([len(ids) - 1 for ids in prompts]))
        same_prompt = torch.cat([earlier_of, last_of]) == last_of[:, None]
        mask = packing.additive(same_prompt[None], self.model)
        cache, states = DynamicCache(), edited[None]
        pasts = torch.cat([self._pasts[prompt] for prompt in prompts], -2)
        run = self.parts.runner(torch.tensor([len(ids) - 1 for ids in prompts]), mask, cache)
        for layer, (keys, values) in enumerate(pasts, self.depth):
            cache.update(keys[None], values[None], layer)
            states = run(self.parts.blocks[layer], states)
        final: Tensor = self.parts.final_norm(states[0])
        return final

    @torch.no_grad()
    def final_states(self, prompts: Sequence[Ids], edits: Sequence[LowRankEdit]) -> Tensor:
        """The final state of each prompt's last token, under some edits."""
        states = []
        for start in range(0, len(prompts), PROMPTS_PER_PASS):
            part = prompts[start : start + PROMPTS_PER_PASS]
            states.append(self.finish(part, apply_edits(self.states(part), edits)))
        return torch.cat(states)

    def new_edit(self, rank: int, seed: int) -> LowRankEdit:
        """An edit for this model, which changes nothing yet."""
        return LowRankEdit(rank, self.model.config.hidden_size, seed).to(self.model.device)
