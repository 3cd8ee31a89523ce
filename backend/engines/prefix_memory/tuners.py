"""distilgpt2 as it is, with a prefix, with a memory and with LoRA, behind one way of reading."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor
from transformers import DynamicCache

from backend.core.contract import stopping
from backend.core.contract.results import Record
from backend.core.contract.rows import file_row
from backend.core.models import adapters, hub, packing
from backend.core.models.continuations import Ids
from backend.engines.prefix_memory import method

LORA_RANK = 16  # with a prefix of 32, all three then train 294,912 weights


@dataclass(frozen=True)
class Look:
    """Inside one pass, at each prompt's last token: the final states, and the rest by layer.

    `attention` holds, for each prompt, layers x the tokens that it sees, in a mean head.
    """

    states: Tensor
    queries: Tensor
    outputs: Tensor
    prefix_share: Tensor
    filler_share: Tensor
    attention: list[Tensor]


class Tuner:
    """The untrained model. `prefix` is tokens x (layers, key or value) x heads x width."""

    def __init__(self, model: Any) -> None:
        self.model, shape = adapters.private_copy(model), model.config
        self.weights: list[Tensor] = []
        head = (shape.n_head, shape.n_embd // shape.n_head)
        self.prefix = torch.zeros(0, 2 * shape.n_layer, *head, device=model.device)

    def _run(self, ids: Tensor, at: Tensor, visible: Tensor, past: Tensor) -> Any:
        stopping.check()
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(past.permute(1, 2, 0, 3).split(2)):
            cache.update(keys[None], values[None], layer)
        return self.model.base_model(
            ids[None].to(past.device),
            position_ids=at[None].to(past.device),
            attention_mask=packing.additive(visible[None], self.model),
            cache=cache,
            use_cache=True,
        )

    @torch.no_grad()
    def after(self, text: Sequence[int]) -> Tensor:
        """The keys and values of the prefix and then of a text, laid out like `prefix`."""
        at = torch.arange(len(self.prefix) + len(text))
        own = at[len(self.prefix) :]
        cache = self._run(torch.tensor(text), own, at <= own[:, None], self.prefix).cache
        both = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        return torch.cat(both).permute(2, 0, 1, 3)

    def _read(
        self, prompts: Sequence[Ids], past: Tensor, seen: Tensor
    ) -> tuple[Any, Tensor, Tensor]:
        """Each prompt sees so many tokens of the past, and its positions follow on from those."""
        ids, at, owners, last = packing.row(prompts)
        before = torch.arange(len(past)) < seen[owners, None]
        visible = torch.cat([before, packing.causal(owners, len(ids))], 1)
        return self._run(ids, at + seen[owners], visible, past), last, visible[last]

    def states(self, prompts: Sequence[Ids], past: Tensor | None = None) -> Tensor:
        """The final state of each prompt's last token, after the prefix or all of a `past`."""
        past, found = self.prefix if past is None else past, []
        for part in packing.parts(prompts):
            out, last, _ = self._read(
                prompts[part], past, torch.tensor(len(past)).expand(len(prompts))
            )
            found.append(out.last_hidden_state[0, last])
        return torch.cat(found)

    @torch.no_grad()
    def look(self, prompts: Sequence[Ids], past: Tensor, fillers: Sequence[int]) -> Look:
        """Read each prompt after the prefix and so many more tokens of the `past`."""
        made: list[Tensor] = []
        given: list[Tensor] = []
        with ExitStack() as hooks:
            for attention in (block.attn for block in self.model.base_model.h):
                hooks.enter_context(
                    attention.c_attn.register_forward_hook(lambda *io: made.append(io[2]))
                )
                hooks.enter_context(
                    attention.c_proj.register_forward_hook(lambda *io: given.append(io[1][0]))
                )
            out, last, visible = self._read(prompts, past, torch.tensor(fillers) + len(self.prefix))
        queries = torch.cat(made)[:, last].chunk(3, -1)[0]
        heads = queries.unflatten(-1, past.shape[2:]).transpose(1, 2)
        keys = torch.cat([layer.keys for layer in out.cache.layers])
        paid = method.attend(heads, keys, visible.to(keys.device)).mean(1)
        prefix, both = (method.share(paid, len(first)) for first in (self.prefix, past))
        states = out.last_hidden_state[0, last]
        attention = [paid[:, i].cpu()[:, seen] for i, seen in enumerate(visible)]
        return Look(states, queries, torch.cat(given)[:, last], prefix, both - prefix, attention)

    def download(self, about: dict[str, Any]) -> Record:
        """A row of a result's `files`."""
        raise NotImplementedError


class Prefix(Tuner):
    """Prefix tuning, laid out as peft lays it out."""

    def __init__(self, model: Any, table: Tensor) -> None:
        super().__init__(model)
        shaped = table.reshape(-1, *self.prefix.shape[1:]).to(self.prefix)
        self.prefix = shaped.contiguous().clone().requires_grad_()
        self.weights = [self.prefix]

    def download(self, about: dict[str, Any]) -> Record:
        from peft import PrefixTuningConfig

        config = PrefixTuningConfig(
            task_type="CAUSAL_LM", num_virtual_tokens=len(self.prefix), inference_mode=True
        )
        weights = {"prompt_embeddings": self.prefix.flatten(1)}
        return adapters.download("the prefix", "prefix", hub.DISTILGPT2.name, config, weights)


class Memory(Tuner):
    """PrefixMemory-Tuning. `memory` is layers x heads x width x width."""

    def __init__(self, model: Any, feature: str, memory: Tensor | None = None) -> None:
        super().__init__(model)
        self.feature, (_, layers, heads, width) = feature, self.prefix.shape
        start = torch.zeros(layers // 2, heads, width, width) if memory is None else memory
        self.weights = [layer.to(self.prefix).clone().requires_grad_() for layer in start]
        for block, layer in zip(self.model.base_model.h, self.weights, strict=True):
            method.attach(block.attn, layer, method.FEATURES[feature])

    @torch.no_grad()
    def part(self, look: Look) -> Tensor:
        """Layers x prompts: the term's length over its own plus attention's, in a mean head."""
        pairs, feature = zip(look.queries, self.weights, strict=True), method.FEATURES[self.feature]
        term = torch.stack([method.recall(queries, layer, feature) for queries, layer in pairs])
        ours, theirs = (
            x.unflatten(-1, self.prefix.shape[2:]).norm(dim=-1) for x in (term, look.outputs - term)
        )
        return torch.mean(ours / (ours + theirs), -1)

    def download(self, about: dict[str, Any]) -> Record:
        memory = torch.stack(self.weights).detach().cpu().half()
        described = {"about": json.dumps(about | {"feature": self.feature})}
        return file_row("the memory", "memory.safetensors", save({"memory": memory}, described))


class Lora(Tuner):
    """LoRA on every layer's queries, keys and values."""

    def __init__(self, model: Any, seed: int) -> None:
        super().__init__(model)
        blocks = range(model.config.n_layer)
        self.model, self._config = adapters.lora(model, seed, LORA_RANK, ["c_attn"], blocks)
        self.weights = list(adapters.lora_weights(self.model).values())

    def download(self, about: dict[str, Any]) -> Record:
        weights = adapters.lora_weights(self.model)
        return adapters.download("the LoRA", "lora", hub.DISTILGPT2.name, self._config, weights)
