"""Where a GPT-2 and a Llama, such as SmolLM2, keep the parts of attention that are tuned."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

FAMILIES = ("llama", "gpt2")


@dataclass(frozen=True)
class AttentionParts:
    """A model's attention layers and their sizes.

    Each layer has a pair in `projections`: the module whose output begins with the queries, and the
    output projection. Several query heads may share one head of keys and values.
    """

    projections: list[tuple[nn.Module, nn.Module]]
    query_heads: int
    key_heads: int
    head_width: int
    lora_targets: list[str]  # peft's defaults for the architecture
    rotary: nn.Module | None = None

    def scoring_queries(self, queries: Tensor, positions: Tensor) -> Tensor:
        """Turn projected queries, (layers, tokens, width), into those that are matched with keys.

        The result is (layers, query heads, tokens, head width).
        """
        by_head: Tensor = queries.unflatten(-1, (self.query_heads, self.head_width)).transpose(1, 2)
        if self.rotary is not None:
            cos, sin = self.rotary(by_head, positions[None].to(queries.device))
            by_head, _ = apply_rotary_pos_emb(by_head, by_head, cos, sin)
        return by_head


def attention_parts(model: Any) -> AttentionParts:
    """Find the attention layers of a GPT-2 or a Llama."""
    base, heads = model.base_model, model.config.num_attention_heads
    head_width = getattr(model.config, "head_dim", None) or model.config.hidden_size // heads
    if model.config.model_type == "gpt2":
        projections = [(block.attn.c_attn, block.attn.c_proj) for block in base.h]
        return AttentionParts(projections, heads, heads, head_width, ["c_attn"])
    projections = [(block.self_attn.q_proj, block.self_attn.o_proj) for block in base.layers]
    key_heads, targets = model.config.num_key_value_heads, ["q_proj", "v_proj"]
    return AttentionParts(projections, heads, key_heads, head_width, targets, base.rotary_emb)
