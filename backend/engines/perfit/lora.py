"""The baseline OPPU: a shared LoRA, which is merged into the model, and then one for each user.

Only each prompt's last token is read. So prompts are packed without padding, and in GPT-2 the top
block's feed-forward layer gets those tokens alone.
"""

import copy
from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from backend.core.contract import stopping
from backend.core.models import adapters, packing
from backend.core.models.continuations import Ids, PromptCompletion
from backend.core.models.tuning import RANK, ClippedAdamW, FrozenBlocks
from backend.core.models.verbalizer import Verbalizer
from backend.core.stats import pairing
from backend.engines.perfit import method
from backend.engines.perfit.architectures import DecoderParts

BLOCKS = 3  # so many of the top blocks get an adapter


class LoraClassifier:
    """A model with a new adapter on a private copy, initialised from `seed` to change nothing."""

    def __init__(self, frozen: FrozenBlocks, seed: int, rank: int = RANK) -> None:
        shared, self._frozen = DecoderParts(frozen.model), frozen
        adapted = range(frozen.depth, len(shared.blocks))
        self._model, _ = adapters.lora(frozen.model, seed, rank, shared.lora_targets, adapted)
        self._parts = DecoderParts(self._model)
        for block in self._parts.blocks if shared.is_gpt2 else ():
            block.mlp.act = torch.nn.GELU("tanh")  # GPT-2's own function, in one kernel
        self.weights = [weight for weight in self._model.parameters() if weight.requires_grad]

    def final_states(self, prompts: Sequence[Ids]) -> Tensor:
        """The final state of each prompt's last token: (prompts, width)."""
        return torch.cat([self._packed(prompts[part]) for part in packing.parts(prompts)])

    def _packed(self, prompts: Sequence[Ids]) -> Tensor:
        stopping.check()
        ids, positions, prompt_of, last = packing.row(prompts)
        mask = packing.additive(packing.causal(prompt_of, len(ids))[None], self._model)
        padded = self._frozen.states([PromptCompletion(prompt, (0,)) for prompt in prompts])
        rows = [row[: len(prompt)] for row, prompt in zip(padded, prompts, strict=True)]
        states = torch.cat(rows)[None]  # (1, tokens, width)
        *middle, top = self._parts.blocks[self._frozen.depth :]
        run = self._parts.runner(positions, mask)
        for block in middle:
            states = run(block, states)
        if self._parts.is_gpt2:
            states = (states + top.attn(top.ln_1(states), attention_mask=mask)[0])[0, last]
            states = states + top.mlp(top.ln_2(states))
        else:
            states = run(top, states)[0, last]
        final: Tensor = self._parts.final_norm(states)
        return final

    def train(
        self,
        labels: Verbalizer,
        history: method.History,
        learning_rate: float,
        steps: int,
        seed: int,
        batch_size: int = method.BATCH_SIZE,
    ) -> Iterator[None]:
        """Train on the batches that an edit gets, with the same clipping and schedule."""
        optimiser = ClippedAdamW(self.weights, learning_rate, method.GRADIENT_CLIP)
        batches = pairing.batches(len(history), batch_size, seed)
        for step, indices in enumerate(islice(batches, steps)):
            logits = labels.logits(self.final_states([history[i].prompt for i in indices]))
            targets = torch.tensor([history[i].label for i in indices], device=logits.device)
            optimiser.step(cross_entropy(logits, targets), 1 - step / steps)
            yield

    def merged(self) -> FrozenBlocks:
        """Merge the adapter into a frozen copy, for each user's adapter to start from."""
        frozen = copy.copy(self._frozen)
        frozen.model = adapters.merged(self._model)
        return frozen
