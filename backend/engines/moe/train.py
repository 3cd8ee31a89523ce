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
from backend.core.models import hub
from backend.engines.moe import granite, hook, passages, rule_fitting, traces
from backend.engines.moe.rules import RoutingRule
from backend.engines.moe.spec import PAPER, TEXTS

TRACE_TOKENS = 512
PROBE_GAMMA = 1.2  # the capacity at which one layer's sensitivity is measured


def record_traces() -> None:
    """Write one trace per text, with no cap and in float32, and a small one as the template."""
    os.environ["PAPERPLAY_DTYPE"] = "float32"
    scorer = finish(granite.load())
    top_k = scorer.model.config.num_experts_per_tok
    for name in TEXTS:
        text = traces.example_text(name)
        (run,) = granite.forward_passes(
            scorer.model, scorer.encode(text)[:TRACE_TOKENS], [RoutingRule()]
        )
        metadata = {
            "model": hub.GRANITE_MOE.name,
            "revision": hub.GRANITE_MOE.revision,
            "top_k": str(top_k),
            "tokens": json.dumps(scorer.pieces(text)[:TRACE_TOKENS]),
        }
        save_file({"scores": run.scores.astype(np.float16)}, traces.path(name), metadata)
        print(f"{name}: {run.scores.shape}, perplexity {run.perplexity:.1f}")
    words = [f"{word} " for word in traces.example_text("prose").split()[:22]] + ["<pad>"] * 2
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
    """Measure how far the predictions move (KL divergence) when only one layer is capped."""
    scorer = finish(granite.load())
    model, layers = scorer.model, rule_fitting.GRANITE_SHAPE[0]
    divergence = np.zeros(layers)
    for ids in passages.tuning(scorer):
        x = torch.tensor([ids], device=model.device)
        dropless = model(x, use_cache=False).logits[0].log_softmax(-1)
        for layer in range(layers):
            scales = tuple(1 if other == layer else math.inf for other in range(layers))
            rule = RoutingRule(PROBE_GAMMA, layer_scales=scales, renormalise=True)
            with hook.capped(model, [rule]):
                capped = model(x, use_cache=False).logits[0].log_softmax(-1)
            kl_per_token = (dropless.exp() * (dropless - capped)).sum(1)
            divergence[layer] += kl_per_token.mean().item() / passages.TUNING_PASSAGES
    found = {"gamma": PROBE_GAMMA, "divergence": divergence.round(5).tolist()}
    rule_fitting.SENSITIVITY_FILE.write_text(json.dumps(found) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.moe.train")
    jobs = {"traces": record_traces, "sensitivity": measure_sensitivity}
    parser.add_argument("what", choices=jobs)
    jobs[parser.parse_args().what]()
