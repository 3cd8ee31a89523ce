"""The claim check: every method's rewards, drift and cost along the trade-off curve."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from backend.core.contract.results import Outcome, Progress, Record, Steps
from backend.core.contract.settings import Upload
from backend.core.models import hub, loading
from backend.core.stats import intervals
from backend.engines.diffusion_blend import adapters, rewards
from backend.engines.diffusion_blend import contenders as c
from backend.engines.diffusion_blend.contenders import Point
from backend.engines.diffusion_blend.settings import Check
from backend.engines.diffusion_blend.spec import PAPER
from backend.engines.diffusion_blend.studio import NOISE, drift, png

BATCH = 8
ROLES = {c.MPA: "paper", c.LS: "paper", c.KLA: "paper", c.TUNED: "reference", c.BASE: "reference"}


@dataclass
class _Tally:
    """One point's pictures so far."""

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


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Draw batch after batch with every method. The first is one picture, shown as it comes."""
    unet = yield from loading.load(hub.DDPM_CIFAR10, adapters.build_unet)
    points, total = c.points(settings.size == "full"), settings.pictures
    tallies: dict[Point, _Tally] = defaultdict(_Tally)
    for first, end in pairwise(sorted({0, 1, *range(0, total, BATCH), total})):
        batch, drawn = c.Batch(unet, settings.seed, first, end - first, settings.steps), {}
        for i, point in enumerate(points):
            fraction = (first + (end - first) * i / len(points)) / total
            early = _compare(tallies, settings.seed) if first == 0 and i else None
            for state in batch.draw(point):
                drawn[point] = state.clamp(-1, 1)
                yield Progress(message=f"Drawing: {point.method}", fraction=fraction, partial=early)
                early = None
            tallies[point].add(drawn[point], batch.calls)
        for point, pictures in drawn.items():
            tallies[point].drift += drift(pictures, drawn[Point(c.BASE)]).tolist()
        outcome = _compare(tallies, settings.seed)
        yield Progress(message="Comparing", fraction=end / total, partial=outcome)
    return outcome


def _row(point: Point, tally: _Tally, seed: int) -> Record:
    row: Record = {"method": point.method, "role": ROLES.get(point.method, "baseline")}
    row |= {"weight": point.weight, "strength": point.strength}
    each = {
        "reward": tally.weighted(point.weight).tolist(),
        "vivid": tally.vivid,
        "smooth": tally.smooth,
    }
    for name, values in each.items():
        found = intervals.bootstrap_mean(values, seed)
        row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    moved = np.mean(tally.drift) if tally.drift else None
    return row | {"drift": moved, "calls": tally.calls / len(tally.vivid), "png": tally.example}


def _recovered(tallies: dict[Point, _Tally], name: str, seed: int) -> intervals.Estimate | None:
    """A blend's gain over the base model as a share of retraining's, over all its points."""
    pairs = [(p, Point(c.TUNED, p.weight, p.strength)) for p in tallies if p.method == name]
    if not pairs or any(tuned not in tallies for _, tuned in pairs):
        return None
    base = tallies[Point(c.BASE)]
    ours, theirs = (
        np.sum([tallies[p].weighted(p.weight) - base.weighted(p.weight) for p in side], axis=0)
        for side in zip(*pairs, strict=True)
    )
    return intervals.bootstrap(lambda rows: ours[rows].sum() / theirs[rows].sum(), len(ours), seed)


def _compare(tallies: dict[Point, _Tally], seed: int) -> Outcome:
    even = {p.method: t.weighted(0.5) for p, t in tallies.items() if p == Point(p.method)}
    tables = {
        "curve": [_row(point, tally, seed) for point, tally in tallies.items()],
        "methods": [
            intervals.method_row(
                n, ROLES.get(n, "baseline"), intervals.bootstrap_mean(even[n], seed)
            )
            for n in sorted(even, key=lambda name: -even[name].mean())
        ],
    }
    if c.SOUP not in even:
        return Outcome(tables=tables, data=[NOISE])
    soup = max(
        (name for name in (c.SOUP, c.FACTOR_SOUP) if name in even), key=lambda n: even[n].sum()
    )
    effect = intervals.bootstrap_mean(even[c.MPA] - even[soup], seed)
    metrics: dict[str, float | None] = {"effect": effect.value}
    notes = [f"The stronger soup was: {soup}."]
    for key, name in (("mpa", c.MPA), ("ls", c.LS), ("kla", c.KLA)):
        if share := _recovered(tallies, name, seed):
            metrics[f"{key}_recovered"] = share.value
            interval = "" if share.low is None else f" ({share.low:.0%} to {share.high:.0%})"
            notes.append(f"{name} earns {share.value:.0%}{interval} of retraining's gain.")
    claim = intervals.judge(PAPER.claim.statement, effect)
    return Outcome(metrics=metrics, tables=tables, claim=claim, notes=notes, data=[NOISE])
