"""Records the tables of scores: `python -m backend.engines.prompt_bandits.train`.

SmolLM2 answers every prompt about every text, in bfloat16 where the CPU has it, so another machine
may word some answers otherwise. Only numbers are kept, but for the answers about our own first
passage. It needs the real data, and takes about a quarter of an hour.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.data import datasets
from backend.core.models import embedding, hub, language, loading
from backend.engines.prompt_bandits import answering, score_tables, scoring

ABSTRACTS = 60
MAX_WORDS = 130  # of an abstract


def record(scorer: language.Scorer, name: str, examples: list[tuple[str, str]]) -> None:
    """Write one table, of prompts by texts."""
    prompts = score_tables.prompts()
    columns = []
    for text, _ in examples:
        columns.append(answering.answers(scorer, [(prompt, text) for prompt in prompts]))
        print(f"{name}: {len(columns)} of {len(examples)}", flush=True)
    rouge = [
        [scoring.rouge_l(answer, reference) for answer in column]
        for column, (_, reference) in zip(columns, examples, strict=True)
    ]
    words = [[len(scoring.words(answer)) for answer in column] for column in columns]
    arrays: dict[str, Any] = {
        "rouge": np.array(rouge, np.float32).T.copy(),
        "words": np.array(words, np.uint8).T.copy(),
        "embeddings": finish(embedding.embed(prompts)).astype(np.float16),
    }
    samples = {"samples": json.dumps(columns[0])} if name == "passages" else None
    save_file(arrays, score_tables.FOLDER / f"{name}.safetensors", samples)


def main() -> None:
    """Record both tables."""
    papers = datasets.lines("text/scitldr_test.jsonl")
    short = [
        (p["abstract"], p["tldrs"][0]) for p in papers if len(p["abstract"].split()) <= MAX_WORDS
    ]
    precision = loading.dtype(replace(hub.SMOLLM2, allows_bfloat16=True))
    scorer = language.open_model(finish(hub.fetch(hub.SMOLLM2)), precision)
    record(scorer, "passages", score_tables.passages())
    record(scorer, "scitldr", short[:ABSTRACTS])


if __name__ == "__main__":
    main()
