"""Chat prompts for the model that writes and paraphrases example texts."""

from collections.abc import Sequence

from backend.core.models.language import Scorer


def chat(writer: Scorer, turns: Sequence[str]) -> list[int]:
    """Encode a conversation whose turns alternate between the user and the model."""
    roles = ("user", "assistant")
    messages = [{"role": roles[i % 2], "content": turn} for i, turn in enumerate(turns)]
    text = writer.tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True
    )
    return list(writer.tokenizer(text, add_special_tokens=False)["input_ids"])
