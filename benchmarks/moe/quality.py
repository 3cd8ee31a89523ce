"""Perplexity and speed-up on held-out passages of 512 tokens of scientific prose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backend.core.contract.results import finish
from backend.core.models import language
from backend.engines.moe import granite, rules, timing, train
from backend.engines.moe.method import Rule
from backend.engines.moe.spec import PAPER, Quality
from benchmarks.report import at_least, report

PASSAGES = 6
_PRESET = Quality.parse(PAPER.presets[-1].values)
GOAL = replace(rules.fitted(_PRESET, *rules.GRANITE_SHAPE)[0], renormalise=_PRESET.renormalise)
RULES = {
    "no cap": Rule(),
    **{f"by score at {gamma:g}": Rule(gamma) for gamma in (2.0, 1.5, 1.0)},
    **{f"{policy} at 1.5": Rule(1.5, policy, 32) for policy in ("order", "random", "expanded")},
    "Expert Drop": Rule(policy="expert"),
    "by score at 1.5, renormalised": Rule(1.5, renormalise=True),
    "the preset beyond the paper": GOAL,
}


@dataclass(frozen=True)
class Figures:
    """Means over passages. Speed-ups are by load, on 32 devices and on 8."""

    perplexity: float
    speed_up: float
    on_eight: float


def measured(
    scorer: language.Scorer, passages: Sequence[list[int]], tried: Sequence[Rule]
) -> list[Figures]:
    """Each rule's figures, against the first rule's routing."""
    found = []
    for ids in passages:
        runs = list(granite.passes(scorer.model, ids, tried))
        works = [[timing.work(run.kept, devices) for devices in (32, 8)] for run in runs]
        gains = [list(map(timing.load_speed_up, works[0], work)) for work in works]
        found.append(np.column_stack([[run.losses.mean() for run in runs], gains]))
    return [Figures(np.exp(loss), *gains) for loss, *gains in np.mean(found, axis=0)]


def main() -> None:
    """Print the table, and the goal."""
    scorer = finish(granite.load())
    passages = train.passages(scorer)[train.TUNING :][:PASSAGES]
    figures = measured(scorer, passages, list(RULES.values()))
    for name, row in zip(RULES, figures, strict=True):
        print(
            f"{name:<32} perplexity {row.perplexity:6.2f}   {row.speed_up:.2f} x on 32 devices, "
            f"{row.on_eight:.2f} x on 8"
        )
    extra = 100 * (figures[-1].perplexity / figures[0].perplexity - 1)
    report("the preset beyond the paper: more perplexity", extra, 10, "%")
    at_least("its speed-up on 32 devices", figures[-1].speed_up, 1.85, "x")


if __name__ == "__main__":
    main()
