"""A small Llama whose four query heads share two heads of keys and values."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def small_llama(vocabulary):
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.4,
    )
    return LlamaForCausalLM(config).eval().requires_grad_(False)
