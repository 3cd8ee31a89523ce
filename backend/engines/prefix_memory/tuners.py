"""A language model untrained, with a prefix, with a memory and with LoRA, behind one interface.

A `past` is the keys and values of earlier tokens, in peft's layout for a prefix:
(tokens, 2·layers, key heads, head width), where each layer has its keys and then its values. A
`hint` is a past that the untrained model computed. It comes first, and is never trained.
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
from backend.core.models import adapters, packing
from backend.core.models.continuations import Ids
from backend.engines.prefix_memory import method
from backend.engines.prefix_memory.architectures import attention_parts

LORA_RANK = 16  # on distilgpt2, as many weights as the memory and as a prefix of 32


@dataclass(frozen=True)
class AttentionTrace:
    """What happens inside the model at each prompt's last token. Attention is a mean over heads."""

    states: Tensor  # (prompts, width): the final hidden states
    queries: Tensor  # (layers, prompts, width)
    head_outputs: Tensor  # (layers, prompts, width): before the output projection
    prefix_share: Tensor  # (layers, prompts)
    filler_share: Tensor  # (layers, prompts)
    attention: list[Tensor]  # for each prompt: (layers, the tokens that the prompt sees)


class Tuner:
    """The untrained model, and the base of the three methods. `prefix` is a past, here empty."""

    def __init__(self, model: Any, hint: Tensor | None = None) -> None:
        self.model = adapters.private_copy(model)
        self.weights: list[Tensor] = []  # what is trained
        parts = attention_parts(model)
        shape = (0, 2 * len(parts.projections), parts.key_heads, parts.head_width)
        self.prefix = torch.zeros(shape, device=model.device)
        self.hint = self.prefix if hint is None else hint

    @property
    def past(self) -> Tensor:
        """What comes before every input: the hint, and then the prefix."""
        return torch.cat([self.hint, self.prefix])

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
        """The past that holds the hint, the prefix and then this text."""
        past = self.past
        positions = torch.arange(len(past) + len(text))
        text_positions = positions[len(past) :]
        causal = positions <= text_positions[:, None]
        cache = self._forward(torch.tensor(text), text_positions, causal, past).cache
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
        """The final state of each prompt's last token, after the tuner's own past or this one."""
        if past is None:
            past = self.past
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
        """Trace prompt i after the hint, the prefix and `filler_lengths[i]` more of the `past`."""
        projected: list[Tensor] = []
        head_outputs: list[Tensor] = []
        parts = attention_parts(self.model)

        def keep_projected(_layer: Any, _inputs: Any, output: Tensor) -> None:
            projected.append(output[..., : parts.query_heads * parts.head_width])

        def keep_head_outputs(_layer: Any, inputs: tuple[Tensor], _output: Tensor) -> None:
            head_outputs.append(inputs[0])

        past_lengths = torch.tensor(filler_lengths) + len(self.past)
        with ExitStack() as hooks:
            for query_projection, output_projection in parts.projections:
                hooks.enter_context(query_projection.register_forward_hook(keep_projected))
                hooks.enter_context(output_projection.register_forward_hook(keep_head_outputs))
            output, last, visible = self._forward_packed(prompts, past, past_lengths)
        queries = torch.cat([layer[:, last] for layer in projected])
        head_queries = parts.scoring_queries(queries, visible.sum(1) - 1)
        keys = torch.cat([layer.keys for layer in output.cache.layers])
        groups = head_queries.unflatten(1, (parts.key_heads, -1)).unbind(2)  # that share their keys
        by_head = [method.attention_weights(q, keys, visible.to(keys.device)) for q in groups]
        attention = torch.cat(by_head, 1).mean(1)
        after_hint = attention[..., len(self.hint) :]
        prefix_share = method.prefix_share(after_hint, len(self.prefix))
        return AttentionTrace(
            states=output.last_hidden_state[0, last],
            queries=queries,
            head_outputs=torch.cat([layer[:, last] for layer in head_outputs]),
            prefix_share=prefix_share,
            filler_share=method.prefix_share(after_hint, len(past) - len(self.hint)) - prefix_share,
            attention=[attention[:, i].cpu()[:, seen] for i, seen in enumerate(visible)],
        )

    def download(self, about: dict[str, Any]) -> FileRow:
        """The trained weights as a file. `about` names the `model`, and describes the task."""
        raise NotImplementedError


class PrefixTuner(Tuner):
    """Prefix tuning. `start` holds the prefix's first keys and values, as a past or flattened."""

    def __init__(self, model: Any, start: Tensor, hint: Tensor | None = None) -> None:
        super().__init__(model, hint)
        shaped = start.reshape(-1, *self.prefix.shape[1:]).to(self.prefix)
        self.prefix = shaped.contiguous().clone().requires_grad_()
        self.weights = [self.prefix]

    def download(self, about: dict[str, Any]) -> FileRow:
        """The prefix for peft, with the hint as its first virtual tokens."""
        from peft import PrefixTuningConfig

        config = PrefixTuningConfig(
            task_type="CAUSAL_LM", num_virtual_tokens=len(self.past), inference_mode=True
        )
        weights = {"prompt_embeddings": self.past.flatten(1)}
        return adapters.download("the prefix", "prefix", about["model"], config, weights)


class MemoryTuner(Tuner):
    """PrefixMemory-Tuning. `feature` names φ, and `start` is (layers, heads, d, d)."""

    def __init__(
        self, model: Any, feature: str, start: Tensor | None = None, hint: Tensor | None = None
    ) -> None:
        super().__init__(model, hint)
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
        heads = self.weights[0].shape[:2]
        term_norm = term.unflatten(-1, heads).norm(dim=-1)
        attention_norm = (trace.head_outputs - term).unflatten(-1, heads).norm(dim=-1)
        return torch.mean(term_norm / (term_norm + attention_norm), -1)

    def download(self, about: dict[str, Any]) -> FileRow:
        memory = torch.stack(self.weights).detach().cpu().half()
        metadata = {"about": json.dumps(about | {"feature": self.feature})}
        return file_row("the memory", "memory.safetensors", save({"memory": memory}, metadata))


class LoraTuner(Tuner):
    """LoRA on every layer's queries and values, and in GPT-2 on its keys too."""

    def __init__(
        self, model: Any, seed: int, hint: Tensor | None = None, rank: int = LORA_RANK
    ) -> None:
        super().__init__(model, hint)
        parts = attention_parts(model)
        blocks = range(len(parts.projections))
        self.model, self._config = adapters.lora(model, seed, rank, parts.lora_targets, blocks)
        self.weights = list(adapters.lora_weights(self.model).values())

    def download(self, about: dict[str, Any]) -> FileRow:
        weights = adapters.lora_weights(self.model)
        return adapters.download("the LoRA", "lora", about["model"], self._config, weights)
