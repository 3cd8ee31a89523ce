"""A real pull: SmolLM2 answers a prompt about a text."""

from collections.abc import Iterator, Sequence

from backend.core.models import generation
from backend.core.models.language import Scorer

ANSWER_TOKENS = 48
PLACEHOLDER = "{text}"


def message(prompt: str, text: str) -> str:
    """Put the text at the prompt's `{text}`, or else before the prompt."""
    return prompt.replace(PLACEHOLDER, text) if PLACEHOLDER in prompt else f"{text}\n\n{prompt}"


def chat_prompt(scorer: Scorer, prompt: str, text: str) -> list[int]:
    """Tokenise the `message` as a user's turn in a chat."""
    before, after = scorer.chat_frames(["user"])
    reserved = len(before) + len(after) + ANSWER_TOKENS
    return [*before, *scorer.prompt(message(prompt, text), reserved), *after]


def stream_answers(scorer: Scorer, requests: Sequence[tuple[str, str]]) -> Iterator[list[str]]:
    """Yield the greedy answer to each pair of prompt and text, after every token."""
    for completions in generation.stream_greedy(
        scorer.model,
        [chat_prompt(scorer, prompt, text) for prompt, text in requests],
        ANSWER_TOKENS,
        ends=lambda ids: ids[-1] == scorer.tokenizer.eos_token_id,
    ):
        yield [scorer.decode(ids).strip() for ids in completions]


def answers(scorer: Scorer, requests: Sequence[tuple[str, str]]) -> list[str]:
    """Return the finished greedy answer to each pair of prompt and text."""
    drafts = list(stream_answers(scorer, requests))
    return drafts[-1] if drafts else []
