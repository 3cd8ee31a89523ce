"""distilgpt2 untrained, with a prefix, with a memory and with LoRA, behind one interface.

A `past` is the keys and values of earlier tokens, in peft's layout for a prefix:
(tokens, 2·layers, heads, head width), where each layer has its keys and then its values.
"""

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
from backend.core.contract.rows import FileRow, file_row
from backend.core.models import adapters, hub, packing
from backend.core.models.continuations import Ids
from backend.engines.prefix_memory import method

LORA_RANK = 16  # with a prefix of 32, all three methods then train 294,912 weights


@dataclass(frozen=True)
class AttentionTrace:
    """What happens inside the model at each prompt's last token. Attention is a mean over heads."""

    states: Tensor  # (prompts, width): the final hidden states
    queries: Tensor  # (layers, prompts, width)
    head_outputs: Tensor  # (layers, prompts, width): before the output projection
    prefix_share: Tensor  # (layers, prompts)
    filler_share: Tensor  # (layers, prompts)
    attention: list[Tensor]  # for each prompt: (layers, the tokens that the prompt sees)


class Gpt2Tuner:
    """The untrained model, and the base of the three methods. `prefix` is a past, here empty."""

    def __init__(self, model: Any) -> None:
        self.model = adapters.private_copy(model)
        self.weights: list[Tensor] = []  # what is trained
        layers, heads = model.config.n_layer, model.config.n_head
        head_width = model.config.n_embd // heads
        self.prefix = torch.zeros(0, 2 * layers, heads, head_width, device=model.device)

    def _forward(self, ids: Tensor, positions: Tensor, visible: Tensor, past: Tensor) -> Any:
        """Run one row of tokens. `visible` is (tokens, past + tokens), the attention mask."""
        stopping.check()
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(past.permute(1, 2, 0, 3).split(2)):
            cache.update(keys[None], values[None], layer)
        return self.model.base_model(
            ids[None].to(past.device),
            position_ids=positions[None].to(past.device),
            attention_mask=packing.additive(visible[None], self.model),
            cache=cache,
            use_cache=True,
        )

    @torch.no_grad()
    def past_of(self, text: Sequence[int]) -> Tensor:
        """The past that holds the prefix and then this text."""
        positions = torch.arange(len(self.prefix) + len(text))
        text_positions = positions[len(self.prefix) :]
        causal = positions <= text_positions[:, None]
        cache = self._forward(torch.tensor(text), text_positions, causal, self.prefix).cache
        keys_and_values = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        return torch.cat(keys_and_values).permute(2, 0, 1, 3)

    def _forward_packed(
        self, prompts: Sequence[Ids], past: Tensor, past_lengths: Tensor
    ) -> tuple[Any, Tensor, Tensor]:
        """Run the prompts packed in one row, prompt i after the past's first `past_lengths[i]`.

        Returns the model's output, the index of each prompt's last token, and what that token sees.
        """
        ids, positions, prompt_of, last = packing.row(prompts)
        sees_past = torch.arange(len(past)) < past_lengths[prompt_of, None]
        visible = torch.cat([sees_past, packing.causal(prompt_of, len(ids))], 1)
        output = self._forward(ids, positions + past_lengths[prompt_of], visible, past)
        return output, last, visible[last]

    def states(self, prompts: Sequence[Ids], past: Tensor | None = None) -> Tensor:
        """The final state of each prompt's last token, after the prefix or all of a `past`."""
        if past is None:
            past = self.prefix
        past_lengths = torch.tensor(len(past)).expand(len(prompts))
        states = []
        for part in packing.parts(prompts):
            output, last, _ = self._forward_packed(prompts[part], past, past_lengths)
            states.append(output.last_hidden_state[0, last])
        return torch.cat(states)

    @torch.no_grad()
    def trace(
        self, prompts: Sequence[Ids], past: Tensor, filler_lengths: Sequence[int]
    ) -> AttentionTrace:
        """Trace prompt i after the prefix and `filler_lengths[i]` more tokens of the `past`."""
        projections: list[Tensor] = []
        head_outputs: list[Tensor] = []

        def keep_projection(_layer: Any, _inputs: Any, queries_keys_values: Tensor) -> None:
            projections.append(queries_keys_values)

        def keep_head_outputs(_layer: Any, inputs: tuple[Tensor], _output: Tensor) -> None:
            head_outputs.append(inputs[0])

        past_lengths = torch.tensor(filler_lengths) + len(self.prefix)
        with ExitStack() as hooks:
            for block in self.model.base_model.h:
                hooks.enter_context(block.attn.c_attn.register_forward_hook(keep_projection))
                hooks.enter_context(block.attn.c_proj.register_forward_hook(keep_head_outputs))
            output, last, visible = self._forward_packed(prompts, past, past_lengths)
        queries = torch.cat(projections)[:, last].chunk(3, -1)[0]
        head_queries = queries.unflatten(-1, past.shape[2:]).transpose(1, 2)
        keys = torch.cat([layer.keys for layer in output.cache.layers])
        attention = method.attention_weights(head_queries, keys, visible.to(keys.device)).mean(1)
        prefix_share = method.prefix_share(attention, len(self.prefix))
        return AttentionTrace(
            states=output.last_hidden_state[0, last],
            queries=queries,
            head_outputs=torch.cat(head_outputs)[:, last],
            prefix_share=prefix_share,
            filler_share=method.prefix_share(attention, len(past)) - prefix_share,
            attention=[attention[:, i].cpu()[:, seen] for i, seen in enumerate(visible)],
        )

    def download(self, about: dict[str, Any]) -> FileRow:
        """The trained weights as a file. `about` describes the task, for a format with metadata."""
        raise NotImplementedError


class Gpt2PrefixTuner(Gpt2Tuner):
    """Prefix tuning. `start` holds the prefix's first keys and values, as a past or flattened."""

    def __init__(self, model: Any, start: Tensor) -> None:
        super().__init__(model)
        shaped = start.reshape(-1, *self.prefix.shape[1:]).to(self.prefix)
        self.prefix = shaped.contiguous().clone().requires_grad_()
        self.weights = [self.prefix]

    def download(self, about: dict[str, Any]) -> FileRow:
        from peft import PrefixTuningConfig

        config = PrefixTuningConfig(
            task_type="CAUSAL_LM", num_virtual_tokens=len(self.prefix), inference_mode=True
        )
        weights = {"prompt_embeddings": self.prefix.flatten(1)}
        return adapters.download("the prefix", "prefix", hub.DISTILGPT2.name, config, weights)


class Gpt2MemoryTuner(Gpt2Tuner):
    """PrefixMemory-Tuning. `feature` names φ, and `start` is (layers, heads, d, d)."""

    def __init__(self, model: Any, feature: str, start: Tensor | None = None) -> None:
        super().__init__(model)
        self.feature = feature
        self.weights = method.add_memories(self.model, method.FEATURE_MAPS[feature], start)

    @torch.no_grad()
    def memory_share(self, trace: AttentionTrace) -> Tensor:
        """‖memory term‖ / (‖memory term‖ + ‖attention's output‖), a mean over heads.

        The result is (layers, prompts).
        """
        feature_map = method.FEATURE_MAPS[self.feature]
        layers = zip(trace.queries, self.weights, strict=True)
        term = torch.stack([method.memory_term(q, memory, feature_map) for q, memory in layers])
        heads = self.prefix.shape[2:]
        term_norm = term.unflatten(-1, heads).norm(dim=-1)
        attention_norm = (trace.head_outputs - term).unflatten(-1, heads).norm(dim=-1)
        return torch.mean(term_norm / (term_norm + attention_norm), -1)

    def download(self, about: dict[str, Any]) -> FileRow:
        memory = torch.stack(self.weights).detach().cpu().half()
        metadata = {"about": json.dumps(about | {"feature": self.feature})}
        return file_row("the memory", "memory.safetensors", save({"memory": memory}, metadata))


class Gpt2LoraTuner(Gpt2Tuner):
    """LoRA on every layer's queries, keys and values."""

    def __init__(self, model: Any, seed: int) -> None:
        super().__init__(model)
        blocks = range(model.config.n_layer)
        self.model, self._config = adapters.lora(model, seed, LORA_RANK, ["c_attn"], blocks)
        self.weights = list(adapters.lora_weights(self.model).values())

    def download(self, about: dict[str, Any]) -> FileRow:
        weights = adapters.lora_weights(self.model)
        return adapters.download("the LoRA", "lora", hub.DISTILGPT2.name, self._config, weights)
