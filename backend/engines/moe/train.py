"""Build this paper's assets: `python -m backend.engines.moe.train traces` or `sensitivity`.

Nothing is trained: the model runs as it is.
"""

import argparse
import json
import math
import os

import numpy as np
import torch
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.engines.moe import granite, hook, rules, traces
from backend.engines.moe.method import Rule
from backend.engines.moe.spec import PAPER, SCITLDR, TEXTS

TOKENS = 512
TUNING = 3  # passages; all others are held out
PROBE_GAMMA = 1.2


def passages(scorer: language.Scorer) -> list[list[int]]:
    """Scientific prose: SciTLDR's abstracts from the last on, four to a passage."""
    abstracts = [row["abstract"] for row in datasets.lines(SCITLDR)][::-1]
    joined = (" ".join(abstracts[i : i + 4]) for i in range(0, len(abstracts), 4))
    return [ids[:TOKENS] for ids in map(scorer.encode, joined) if len(ids) >= TOKENS]


def record_traces() -> None:
    """Write one trace per text, with no cap and in float32, and a small one as the template."""
    os.environ["PAPERPLAY_DTYPE"] = "float32"
    scorer = finish(granite.load())
    top_k = scorer.model.config.num_experts_per_tok
    for name in TEXTS:
        text = traces.example(name)
        (run,) = granite.passes(scorer.model, scorer.encode(text)[:TOKENS], [Rule()])
        about = {
            "model": hub.GRANITE_MOE.name,
            "revision": hub.GRANITE_MOE.revision,
            "top_k": str(top_k),
            "tokens": json.dumps(scorer.pieces(text)[:TOKENS]),
        }
        save_file({"scores": run.scores.astype(np.float16)}, traces.path(name), about)
        print(f"{name}: {run.scores.shape}, perplexity {run.perplexity:.1f}")
    words = [f"{word} " for word in traces.example("prose").split()[:22]] + ["<pad>"] * 2
    scores = traces.synthetic("mixtral", len(words), skew=1, seed=0).scores[:3]
    template = {
        "top_k": 2,
        "tokens": words,
        "mask": [int(word != "<pad>") for word in words],
        "scores": scores.astype(np.float64).round(3).tolist(),
    }
    text = json.dumps(template).replace(', "scores', ',\n"scores').replace("], [", "],\n[")
    (PAPER.assets / "template.json").write_text(text + "\n", encoding="utf-8")


@torch.no_grad()
def measure_sensitivity() -> None:
    """How far the predictions move (KL divergence) when only one layer is capped."""
    scorer = finish(granite.load())
    model, layers = scorer.model, rules.GRANITE_SHAPE[0]
    divergence = np.zeros(layers)
    for ids in passages(scorer)[:TUNING]:
        x = torch.tensor([ids], device=model.device)
        free = model(x, use_cache=False).logits[0].log_softmax(-1)
        for layer in range(layers):
            shares = tuple(1 if other == layer else math.inf for other in range(layers))
            with hook.capped(model, [Rule(PROBE_GAMMA, shares=shares, renormalise=True)]):
                capped = model(x, use_cache=False).logits[0].log_softmax(-1)
            divergence[layer] += (free.exp() * (free - capped)).sum(1).mean().item() / TUNING
    found = {"gamma": PROBE_GAMMA, "divergence": divergence.round(5).tolist()}
    rules.SENSITIVITY.write_text(json.dumps(found) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.moe.train")
    jobs = {"traces": record_traces, "sensitivity": measure_sensitivity}
    parser.add_argument("what", choices=jobs)
    jobs[parser.parse_args().what]()
