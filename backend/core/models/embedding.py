"""Sentence embeddings by MiniLM: unit vectors that lie close for texts of similar meaning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from backend.core.contract import stopping
from backend.core.contract.results import Steps
from backend.core.models import hub, loading
from backend.core.models.language import Scorer

BATCH, MAX_TOKENS = 32, 256


def _open(folder: Path) -> Scorer:
    tokenizer = AutoTokenizer.from_pretrained(folder, **loading.SAFE)
    return Scorer(loading.pretrained(AutoModel, folder), tokenizer)


def embed(texts: Sequence[str]) -> Steps[NDArray[np.float32]]:
    """The mean of each text's token states, as sentence-transformers computes it."""
    encoder = yield from loading.load(hub.MINILM, _open)
    options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
    parts = []
    for start in range(0, len(texts), BATCH):
        stopping.check()
        batch = encoder.tokenizer(list(texts[start:][:BATCH]), return_tensors="pt", **options)
        with torch.no_grad():
            states = encoder.model(**batch.to(encoder.model.device)).last_hidden_state
        parts.append((states * batch["attention_mask"][..., None]).sum(1).cpu())
    return np.asarray(torch.nn.functional.normalize(torch.cat(parts)))
