"""`diffusion-blend.claim`: every method's rewards, drift and cost along the trade-off curve."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from backend.core.contract.numerals import percent
from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.models import hub, loading
from backend.core.stats import intervals
from backend.engines.diffusion_blend import adapters, comparison, rewards
from backend.engines.diffusion_blend.comparison import CurvePoint
from backend.engines.diffusion_blend.model_set import NOISE, drift, png
from backend.engines.diffusion_blend.outputs import (
    ClaimOutcome,
    DiffusionClaimMetrics,
    DiffusionClaimTables,
    DiffusionCurveRow,
)
from backend.engines.diffusion_blend.settings import DiffusionClaimSettings
from backend.engines.diffusion_blend.spec import PAPER

BATCH = 8
_RECOVERED: dict[str, Literal["mpa_recovered", "ls_recovered", "kla_recovered"]] = {
    comparison.MPA: "mpa_recovered",
    comparison.LS: "ls_recovered",
    comparison.KLA: "kla_recovered",
}
ROLES: dict[str, Role] = {
    comparison.MPA: "paper",
    comparison.LS: "paper",
    comparison.KLA: "paper",
    comparison.TUNED: "reference",
    comparison.BASE: "reference",
}


@dataclass
class _PointScores:
    """The rewards, drift and network calls of one point's pictures so far."""

    vivid: list[float] = field(default_factory=list)
    smooth: list[float] = field(default_factory=list)
    drift: list[float] = field(default_factory=list)
    calls: int = 0
    example: str = ""

    def add(self, pictures: Tensor, calls: int) -> None:
        self.vivid += rewards.vivid(pictures).tolist()
        self.smooth += rewards.smooth(pictures).tolist()
        self.calls += calls
        self.example = self.example or png(pictures[0])

    def weighted(self, w: float) -> NDArray[np.float64]:
        return np.asarray(np.dot([w, 1 - w], [self.vivid, self.smooth]))


def run(settings: DiffusionClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Draw batch after batch with every method. The first is one picture, shown as it comes."""
    unet = yield from loading.load(hub.DDPM_CIFAR10, adapters.build_unet)
    points, total = comparison.points(settings.size == "full"), settings.pictures
    scores: dict[CurvePoint, _PointScores] = defaultdict(_PointScores)
    for first, end in pairwise(sorted({0, 1, *range(0, total, BATCH), total})):
        batch, drawn = (
            comparison.PairedBatch(unet, settings.seed, first, end - first, settings.steps),
            {},
        )
        for i, point in enumerate(points):
            fraction = (first + (end - first) * i / len(points)) / total
            early = _compare(scores, settings.seed) if first == 0 and i else None
            for state in batch.draw(point):
                drawn[point] = state.clamp(-1, 1)
                yield Progress(message=f"Drawing: {point.method}", fraction=fraction, partial=early)
                early = None
            scores[point].add(drawn[point], batch.calls)
        for point, pictures in drawn.items():
            scores[point].drift += drift(pictures, drawn[CurvePoint(comparison.BASE)]).tolist()
        outcome = _compare(scores, settings.seed)
        yield Progress(message="Comparing", fraction=end / total, partial=outcome)
    return outcome


def _row(point: CurvePoint, scored: _PointScores, seed: int) -> DiffusionCurveRow:
    reward = intervals.bootstrap_mean(scored.weighted(point.weight), seed)
    vivid = intervals.bootstrap_mean(scored.vivid, seed)
    smooth = intervals.bootstrap_mean(scored.smooth, seed)
    return DiffusionCurveRow(
        method=point.method,
        role=ROLES.get(point.method, "baseline"),
        weight=point.weight,
        strength=point.strength,
        reward=reward.value,
        reward_low=reward.low,
        reward_high=reward.high,
        vivid=vivid.value,
        vivid_low=vivid.low,
        vivid_high=vivid.high,
        smooth=smooth.value,
        smooth_low=smooth.low,
        smooth_high=smooth.high,
        drift=float(np.mean(scored.drift)) if scored.drift else None,
        calls=scored.calls / len(scored.vivid),
        png=scored.example,
    )


def _recovered(
    scores: dict[CurvePoint, _PointScores], name: str, seed: int
) -> intervals.Estimate | None:
    """A blend's gain over the base model as a share of retraining's, over all its points."""
    pairs = [
        (p, CurvePoint(comparison.TUNED, p.weight, p.strength)) for p in scores if p.method == name
    ]
    if not pairs or any(tuned not in scores for _, tuned in pairs):
        return None
    base = scores[CurvePoint(comparison.BASE)]
    blended, retrained = (
        np.sum([scores[p].weighted(p.weight) - base.weighted(p.weight) for p in side], axis=0)
        for side in zip(*pairs, strict=True)
    )
    return intervals.bootstrap(
        lambda rows: blended[rows].sum() / retrained[rows].sum(), len(blended), seed
    )


def _compare(scores: dict[CurvePoint, _PointScores], seed: int) -> ClaimOutcome:
    even = {p.method: t.weighted(0.5) for p, t in scores.items() if p == CurvePoint(p.method)}
    tables: DiffusionClaimTables = {
        "curve": [_row(point, scored, seed) for point, scored in scores.items()],
        "methods": [
            intervals.method_row(
                n, ROLES.get(n, "baseline"), intervals.bootstrap_mean(even[n], seed)
            )
            for n in sorted(even, key=lambda name: -even[name].mean())
        ],
    }
    if comparison.SOUP not in even:
        return Outcome(metrics={}, tables=tables, data=[NOISE])
    soup = max(
        (name for name in (comparison.SOUP, comparison.FACTOR_SOUP) if name in even),
        key=lambda n: even[n].sum(),
    )
    effect = intervals.bootstrap_mean(even[comparison.MPA] - even[soup], seed)
    metrics: DiffusionClaimMetrics = {"effect": effect.value}
    notes = [f"The stronger soup was: {soup}."]
    for name, metric in _RECOVERED.items():
        if share := _recovered(scores, name, seed):
            metrics[metric] = share.value
            interval = (
                "" if share.low is None else f" ({percent(share.low)} to {percent(share.high)})"
            )
            notes.append(f"{name} earns {percent(share.value)}{interval} of retraining's gain.")
    claim = intervals.judge(PAPER.claim.statement, effect)
    return Outcome(metrics=metrics, tables=tables, claim=claim, notes=notes, data=[NOISE])
