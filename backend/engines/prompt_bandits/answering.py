"""A pull for real: SmolLM2 answers a prompt about a text."""

from collections.abc import Iterator, Sequence

from backend.core.models import generation
from backend.core.models.language import Scorer

ANSWER_TOKENS = 48
PLACE = "{text}"
_MARK = "\0"


def question(scorer: Scorer, prompt: str, text: str) -> list[int]:
    """The text goes at the prompt's `{text}`, or else before it, in the model's chat format."""
    said = prompt.replace(PLACE, text) if PLACE in prompt else f"{text}\n\n{prompt}"
    frame = scorer.tokenizer.apply_chat_template(
        [{"role": "user", "content": _MARK}], add_generation_prompt=True, tokenize=False
    )
    before, after = (scorer.tokenizer.encode(part) for part in frame.split(_MARK))
    return [*before, *scorer.prompt(said, len(before) + len(after) + ANSWER_TOKENS), *after]


def writing(scorer: Scorer, asked: Sequence[tuple[str, str]]) -> Iterator[list[str]]:
    """The likeliest answer to each prompt and text, as it grows."""
    for found in generation.stream_greedy(
        scorer.model,
        [question(scorer, prompt, text) for prompt, text in asked],
        ANSWER_TOKENS,
        ends=lambda ids: ids[-1] == scorer.tokenizer.eos_token_id,
    ):
        yield [scorer.decode(ids).strip() for ids in found]


def answers(scorer: Scorer, asked: Sequence[tuple[str, str]]) -> list[str]:
    """The same, once they are whole."""
    return [[], *writing(scorer, asked)][-1]
