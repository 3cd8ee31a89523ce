"""The parts of a GPT-2 or of a Llama, such as SmolLM2, that are run one by one."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, nn
from transformers import Cache

FAMILIES = ("llama", "gpt2")
DEPTH = 6  # distilgpt2's blocks. In a deeper model, “Layer” counts sixths of its depth.


class DecoderParts:
    """A model's embedding, its blocks, and the norm that follows them."""

    def __init__(self, model: Any) -> None:
        self._body, self.is_gpt2 = model.base_model, model.config.model_type == "gpt2"
        self.blocks: Sequence[Any] = self._body.h if self.is_gpt2 else self._body.layers
        self.final_norm: nn.Module = self._body.ln_f if self.is_gpt2 else self._body.norm
        self.lora_targets = (
            ("c_attn", "c_proj") if self.is_gpt2 else ("q_proj", "v_proj", "down_proj")
        )

    def block_of(self, layer: int) -> int:
        """After how many blocks the setting `layer` reads the hidden state."""
        count = len(self.blocks)
        return round(layer * count / DEPTH) if count > DEPTH else min(layer, count - 1)

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        """The first block's input, as (1, tokens, width)."""
        device = self._body.device
        states: Tensor = self._body.get_input_embeddings()(ids.to(device))[None]
        return states + self._body.wpe(positions.to(device)) if self.is_gpt2 else states

    def runner(
        self, positions: Tensor, mask: Tensor, cache: Cache | None = None
    ) -> Callable[[nn.Module, Tensor], Tensor]:
        """Make the function that takes the tokens at these positions through one block."""
        options: dict[str, Any] = {"attention_mask": mask, "cache": cache}
        if not self.is_gpt2:  # the mask only gives the type and the device
            options["position_embeddings"] = self._body.rotary_emb(
                mask, positions[None].to(mask.device)
            )
        return lambda block, states: block(states, **options)
