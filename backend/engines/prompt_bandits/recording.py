"""Recording a table of scores: a model answers every prompt about every text.

The models run in bfloat16 where the CPU has it, so another machine may word some answers otherwise.
Only numbers are kept, but for the answers about our own first passage.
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
from backend.engines.prompt_bandits.spec import REPORTED_ABSTRACTS, TUNING_ABSTRACTS

MAX_WORDS = 130  # of an abstract


def examples(name: str) -> list[tuple[str, str]]:
    """A table's texts, each with its reference summary."""
    if name == "passages":
        return score_tables.passages()
    papers = datasets.lines("text/scitldr_test.jsonl")
    short = [
        (p["abstract"], p["tldrs"][0]) for p in papers if len(p["abstract"].split()) <= MAX_WORDS
    ]
    return short[: (TUNING_ABSTRACTS if name == "scitldr" else REPORTED_ABSTRACTS).stop]


def _t5_answers(scorer: language.Scorer, requests: list[tuple[str, str]]) -> list[str]:
    """An encoder-decoder's greedy answer to each pair of prompt and text."""
    messages = [answering.message(prompt, text) for prompt, text in requests]
    batch = scorer.tokenizer(messages, padding=True, return_tensors="pt").to(scorer.model.device)
    ids = scorer.model.generate(**batch, max_new_tokens=answering.ANSWER_TOKENS, do_sample=False)
    return list(scorer.tokenizer.batch_decode(ids, skip_special_tokens=True))


def record(name: str) -> None:
    """Write one table, of prompts by texts."""
    t5, prompts, texts = name == "scitldr-flan", score_tables.prompts(), examples(name)
    model, answers = (hub.FLAN_T5, _t5_answers) if t5 else (hub.SMOLLM2, answering.answers)
    precision = loading.dtype(replace(model, allows_bfloat16=True))
    scorer = language.open_model(finish(hub.fetch(model)), precision)
    columns = []
    for text, _ in texts:
        columns.append(answers(scorer, [(prompt, text) for prompt in prompts]))
        print(f"{name}: {len(columns)} of {len(texts)}", flush=True)
    rouge = [
        [scoring.rouge_l(answer, reference) for answer in column]
        for column, (_, reference) in zip(columns, texts, strict=True)
    ]
    words = [[len(scoring.words(answer)) for answer in column] for column in columns]
    arrays: dict[str, Any] = {
        "rouge": np.array(rouge, np.float32).T.copy(),
        "words": np.array(words, np.uint8).T.copy(),
        "embeddings": finish(embedding.embed(prompts)).astype(np.float16),
    }
    samples = {"samples": json.dumps(columns[0])} if name == "passages" else None
    save_file(arrays, score_tables.FOLDER / f"{name}.safetensors", samples)
