"""Examples to try: a model writes one now, or a person's is looked up."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import generation, hub, language
from backend.core.models.language import Scorer
from backend.engines.mgt import calibration, corpus, judging, manual
from backend.engines.mgt.passages import Reader
from backend.engines.mgt.settings import DETECTRL, Write

MOST_PROMPT = 200  # tokens


def chat(writer: Scorer, turns: Sequence[str]) -> list[int]:
    """A prompt from the user's and the model's turns, by rotation."""
    roles = ("user", "assistant")
    messages = [{"role": roles[i % 2], "content": turn} for i, turn in enumerate(turns)]
    text = writer.tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True
    )
    return list(writer.tokenizer(text, add_special_tokens=False)["input_ids"])


def _drafts(writer: Scorer, settings: Write) -> Iterator[str]:
    """The text after each token. The model may not stop early."""
    topic = " ".join(settings.topic.split())
    if not 0 < len(writer.encode(topic)) <= MOST_PROMPT:
        raise InputError(f"Topic (topic) must have from 1 to {MOST_PROMPT} tokens.")
    if writer.tokenizer.chat_template:
        prompt = chat(writer, [f"Write a short essay, in plain paragraphs, about {topic}."])
    else:
        prompt = writer.encode(f"An essay about {topic}.\n\n")
    banned, written = writer.tokenizer.all_special_ids, []
    draws = generation.sample(writer.model, prompt, settings.seed, settings.temperature, 1, banned)
    for token, _ in islice(draws, settings.length):
        written.append(int(token))
        yield writer.tokenizer.decode(written).strip()


def _looked_up(settings: Write) -> tuple[str, Source]:
    if settings.author == "manual":
        texts, source = manual.passages(), manual.SOURCE
    elif settings.author == "detectrl":
        texts = [text.text for text in corpus.public([DETECTRL], "test") if not text.machine]
        source = corpus.SOURCES["detectrl"]
    else:
        raise InputError("Author (author) must be one of smollm2, gpt2, manual, detectrl.")
    return texts[np.random.default_rng(settings.seed).integers(len(texts))], source


def run(settings: Write, upload: Upload | None) -> Steps[Outcome]:
    """Stream the text, then judge it."""
    fitted = calibration.chosen(settings).pick(settings.detector)
    if model := {"smollm2": hub.SMOLLM2, "gpt2": hub.GPT2}.get(settings.author):
        writer = yield from language.load(model.name)
        source = Source(name=f"Written by {model.name}", kind="model-written")
        for i, text in enumerate(_drafts(writer, settings)):
            draft = Outcome(tables={"texts": [{"text": text}]}, data=[source])
            yield Progress(message="Writing", fraction=0.9 * i / settings.length, partial=draft)
    else:
        text, source = _looked_up(settings)
    reader = yield from Reader.open(settings.scorer, settings.detector, settings.seed)
    row = (yield from stage(judging.examine(reader, text), 0.9, 1)).verdict(fitted, settings)
    return Outcome(
        metrics={name: row[name] for name in ("score", "raw_score", "threshold", "tokens")},
        tables={"texts": [{"text": text} | row]},
        data=[source],
    )
