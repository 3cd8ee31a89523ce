"""Build this paper's assets: `python -m backend.engines.moe.train WHAT`.

WHAT is `traces`, `sensitivity`, `times` or `tuning`. Nothing is trained: the model runs as it is.
"""

import argparse
import json
import math
import os

import numpy as np
import torch
from safetensors.numpy import save_file
from scipy.ndimage import median_filter

from backend.core.contract.results import finish
from backend.core.models import hub
from backend.core.stats import grid_search
from backend.core.stats.design import mean_of
from backend.core.stats.grid_search import SearchGrid
from backend.engines.moe import (
    comparison,
    expert_times,
    findings,
    granite,
    hook,
    passages,
    questions,
    rule_fitting,
    traces,
)
from backend.engines.moe.rules import RoutingRule
from backend.engines.moe.spec import FULL_BATCH, PAPER, TEXTS, TUNING

TRACE_TOKENS = 512
PROBE_GAMMA = 1.2  # the capacity at which one layer's sensitivity is measured
TIMING_ROUNDS = 5
TUNING_QUESTIONS = range(40)  # of ARC-Easy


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


def time_experts() -> None:
    """Time real experts at every load, on one thread. Run it on a quiet machine.

    The loads come in random order, each on a random expert, so no drift can pass for a trend.
    """
    model, rng = finish(granite.load()).model, np.random.default_rng(0)
    torch.set_num_threads(1)
    layers, highest = granite.expert_layers(model), expert_times.HIGHEST_LOAD
    x = torch.randn(highest, model.config.hidden_size).to(model.device, layers[0].precision)
    times = np.zeros((TIMING_ROUNDS, highest + 1))
    for one_round in times:
        for load in rng.permutation(highest) + 1:
            layer = layers[rng.integers(len(layers))]
            one_round[load] = granite.time_expert(
                layer, int(rng.integers(len(layer.down))), x[:load]
            )
    # A running median takes out what noise is left, and leaves a rising curve as it is.
    typical = median_filter(np.median(times[:, 1:], 0), 9, mode="nearest")
    measured = {
        "expert_times_format": 1,
        "precision": str(layers[0].precision),
        "microseconds": [0, *typical.round().astype(int).tolist()],
    }
    expert_times.FILE.write_text(json.dumps(measured) + "\n", encoding="utf-8")


def tune() -> None:
    """Let each policy choose whether a token's other experts take the weight that it lost.

    The paper's algorithms do not renormalise, but the authors' code does for a model like Granite.
    On so few questions accuracy is too coarse, so the right answer's log-probability decides.
    """
    switch = (0, 1)
    grids: dict[str, SearchGrid] = {name: {"renormalise": switch} for name in comparison.POLICIES}
    tried = {name: [{"renormalise": on} for on in switch] for name in comparison.POLICIES}
    model, asked = finish(granite.load()), finish(questions.arc_easy())
    scorer = comparison.PolicyScorer(model, asked, {findings.NO_CAP: [{}], **tried}, FULL_BATCH)
    metric = mean_of(comparison.QuestionMeasure.LOG_SHARE)
    pilot = comparison.in_batches(TUNING_QUESTIONS, FULL_BATCH, seed=0, metric=metric)
    tuning, book = grid_search.tune(scorer.measures, {findings.NO_CAP: {}, **grids}, pilot, TUNING)
    for name in (findings.NO_CAP, *comparison.POLICIES):
        scores = finish(book.scores(name, pilot.seeds, pilot.items, tuning.options(name)))
        print(f"{name}: accuracy {scores[..., comparison.QuestionMeasure.RIGHT].mean():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.moe.train")
    jobs = {
        "traces": record_traces,
        "sensitivity": measure_sensitivity,
        "times": time_experts,
        "tuning": tune,
    }
    parser.add_argument("what", choices=jobs)
    jobs[parser.parse_args().what]()
