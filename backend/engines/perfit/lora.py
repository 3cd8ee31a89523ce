"""The baseline OPPU: a shared LoRA, which is merged into the model, and then one for each user.

Only each prompt's last token is read. So prompts are packed without padding, and the top block's
feed-forward layer gets those tokens alone.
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

BLOCKS = 3  # so many of the top blocks get an adapter
TARGETS = ("c_attn", "c_proj")


class LoraClassifier:
    """GPT-2 with a new adapter on a private copy, initialised from `seed` to change nothing."""

    def __init__(self, frozen: FrozenBlocks, seed: int) -> None:
        adapted = range(frozen.depth, len(frozen.model.base_model.h))
        self._frozen = frozen
        self._model, _ = adapters.lora(frozen.model, seed, RANK, TARGETS, adapted)
        for block in self._model.base_model.h:
            block.mlp.act = torch.nn.GELU("tanh")  # GPT-2's own function, in one kernel
        self.weights = [weight for weight in self._model.parameters() if weight.requires_grad]

    def final_states(self, prompts: Sequence[Ids]) -> Tensor:
        """The final state of each prompt's last token: (prompts, width)."""
        return torch.cat([self._packed(prompts[part]) for part in packing.parts(prompts)])

    def _packed(self, prompts: Sequence[Ids]) -> Tensor:
        stopping.check()
        body = self._model.base_model
        ids, _, prompt_of, last = packing.row(prompts)
        mask = packing.additive(packing.causal(prompt_of, len(ids))[None], self._model)
        padded = self._frozen.states([PromptCompletion(prompt, (0,)) for prompt in prompts])
        rows = [row[: len(prompt)] for row, prompt in zip(padded, prompts, strict=True)]
        states = torch.cat(rows)[None]  # (1, tokens, width)
        *middle, top = body.h[self._frozen.depth :]
        for block in middle:
            states = block(states, attention_mask=mask)
        states = (states + top.attn(top.ln_1(states), attention_mask=mask)[0])[0, last]
        final: Tensor = body.ln_f(states + top.mlp(top.ln_2(states)))
        return final

    def train(
        self,
        labels: Verbalizer,
        history: method.History,
        learning_rate: float,
        steps: int,
        seed: int,
    ) -> Iterator[None]:
        """Train on the batches that an edit gets, with the same clipping and schedule."""
        optimiser = ClippedAdamW(self.weights, learning_rate, method.GRADIENT_CLIP)
        batches = pairing.batches(len(history), method.BATCH_SIZE, seed)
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
