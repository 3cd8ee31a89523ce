"""Perplexity and speed-up on held-out passages of 512 tokens of scientific prose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backend.core.contract.results import finish
from backend.core.models import language
from backend.engines.moe import granite, passages, rule_fitting, timing
from backend.engines.moe.rules import RoutingRule
from backend.engines.moe.spec import PAPER, MoeQualitySettings
from benchmarks.report import at_least, report

PASSAGES = 6
_PRESET = MoeQualitySettings.parse(PAPER.presets[-1].values)
BEYOND_THE_PAPER = replace(
    rule_fitting.fit_rule(_PRESET, *rule_fitting.GRANITE_SHAPE)[0], renormalise=_PRESET.renormalise
)
RULES = {
    "no cap": RoutingRule(),
    **{f"by score at {gamma:g}": RoutingRule(gamma) for gamma in (2.0, 1.5, 1.0)},
    **{
        f"{policy} at 1.5": RoutingRule(1.5, policy, 32)
        for policy in ("order", "random", "expanded")
    },
    "Expert Drop": RoutingRule(policy="expert"),
    "by score at 1.5, renormalised": RoutingRule(1.5, renormalise=True),
    "the preset beyond the paper": BEYOND_THE_PAPER,
}


@dataclass(frozen=True)
class RuleFigures:
    """Means over passages. Speed-ups are by load, on 32 devices and on 8."""

    perplexity: float
    speed_up: float
    speed_up_on_eight: float


def measure_rules(
    scorer: language.Scorer, texts: Sequence[list[int]], rules: Sequence[RoutingRule]
) -> list[RuleFigures]:
    """Measure each rule. Speed-ups are against the first rule's routing."""
    found = []
    for ids in texts:
        runs = list(granite.forward_passes(scorer.model, ids, rules))
        works = [[timing.count_work(run.kept, devices) for devices in (32, 8)] for run in runs]
        gains = [list(map(timing.load_speed_up, works[0], work)) for work in works]
        found.append(np.column_stack([[run.losses.mean() for run in runs], gains]))
    return [RuleFigures(np.exp(loss), *gains) for loss, *gains in np.mean(found, axis=0)]


def main() -> None:
    """Print each rule's figures, and hold the preset beyond the paper against its targets."""
    scorer = finish(granite.load())
    texts = passages.held_out(scorer)[:PASSAGES]
    figures = measure_rules(scorer, texts, list(RULES.values()))
    for name, row in zip(RULES, figures, strict=True):
        print(
            f"{name:<32} perplexity {row.perplexity:6.2f}   {row.speed_up:.2f} x on 32 devices, "
            f"{row.speed_up_on_eight:.2f} x on 8"
        )
    extra = 100 * (figures[-1].perplexity / figures[0].perplexity - 1)
    report("the preset beyond the paper: more perplexity", extra, 10, "%")
    at_least("its speed-up on 32 devices", figures[-1].speed_up, 1.85, "x")


if __name__ == "__main__":
    main()
