"""How much more data would decide a finding, if its effect stayed as it was measured.

An interval's squared width is a part from the seeds plus a part from the items, and each part
falls in proportion as there are more of its kind.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import special

from backend.core.contract.findings import Finding, FindingKind, FindingSpec
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import MIN_ITEMS, Steps
from backend.core.contract.rows import ControlRow, NeededRow
from backend.core.stats.intervals import Estimate
from backend.core.stats.study import Study

POWER = 0.8
_Z = float(special.ndtri(0.975))
_HALF_WIDTH_PER_GAP = _Z / (_Z + float(special.ndtri(POWER)))


@dataclass(frozen=True)
class HeldOutSample:
    """How many of a file's `available` units were `tested` on. A unit is one `noun`.

    A full run tests on a fixed `share` of them. It is None if a larger file would add no tests.
    """

    noun: str
    tested: int
    share: float | None
    available: int


def deciding_half_width(kind: FindingKind, margin: float, effect: float) -> float:
    """The half-width at which an interval around this effect would mostly give an outcome.

    An effect that lies on a boundary is never decided, so the protocol's own aim is the floor: a
    standard error of a third of the margin, or a quarter for equivalence.
    """
    if kind == "superiority":
        gap = effect if effect >= margin else margin - effect
    else:
        gap = abs(effect + margin) if kind == "non-inferiority" else abs(margin - abs(effect))
    return max(_HALF_WIDTH_PER_GAP * gap, _Z * margin / (4 if kind == "equivalence" else 3))


def growth(whole: float, of_seeds: float, wanted: float) -> tuple[float, float]:
    """The factors on the items and on the seeds that narrow a half-width to the `wanted` one."""
    seeds = min(of_seeds, whole) ** 2
    items, room = whole**2 - seeds, wanted**2
    for_seeds = min(seeds, max(room / 2, room - items))
    return max(items / (room - for_seeds), 1) if items else 1, seeds / for_seeds if seeds else 1


def _half_width(estimate: Estimate) -> float:
    return (
        0 if estimate.low is None or estimate.high is None else (estimate.high - estimate.low) / 2
    )


def _about(count: float) -> int:
    """Round a count up to two digits, which is more than the estimate is good for."""
    unit = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return int(math.ceil(round(count / unit, 6)) * unit)


def needed(
    spec: FindingSpec,
    finding: Finding,
    controls: Sequence[ControlRow],
    study: Study,
    sample: HeldOutSample,
) -> Steps[NeededRow | None]:
    """Estimate what it takes to decide a finding, or None if it has an outcome."""
    if finding.outcome not in ("undecided", "not testable here") or not controls:
        return None
    seen = all(row["passed"] for row in controls if row["control"] == "positive")
    aims: list[tuple[Study, FindingSpec, tuple[str, str] | None]] = [(study, spec, None)]
    if not seen:
        aims.append((*study.for_positive_control(spec), spec.control))
    is_seeded, fresh = len(study.design.seeds) > 1, study.design.fresh_items
    items = sample.tested if fresh else max(sample.tested, MIN_ITEMS)
    seeds = max(len(study.design.seeds), MIN_ITEMS) if is_seeded else 1
    for judged, judged_spec, pair in aims:
        effect = yield from judged.effect(judged_spec, pair)
        if pair and not effect.value > 0:
            sentence = (
                "“{}” did no better than “{}”, so the file may hold nothing that these methods can "
                "learn at this size. How much more would help cannot be told."
            ).format(*pair)
            return NeededRow(finding=spec.id, held_out=None, seeds=None, sentence=sentence)
        wanted = deciding_half_width(spec.kind, spec.margin, effect.value)
        over_seeds = replace(judged, design=judged.design.with_fixed_items())
        wanted, whole = _HALF_WIDTH_PER_GAP * effect.value if pair else wanted, _half_width(effect)
        of_seeds = _half_width((yield from over_seeds.effect(judged_spec, pair)))
        more_items, more_seeds = growth(whole, of_seeds, wanted)
        if math.isclose(whole, judged.design.unseen_share):  # which falls faster than a spread
            more_items = whole / wanted
        items = max(items, _about(more_items * sample.tested) if more_items > 1 else 0)
        seeds = max(seeds, _about(more_seeds * len(study.design.seeds)))
    sentence = _advice(sample, items, seeds if seeds > len(study.design.seeds) else 0)
    return NeededRow(finding=spec.id, held_out=items, seeds=seeds, sentence=sentence)


def _advice(sample: HeldOutSample, items: int, seeds: int) -> str:
    wants, rest = [], ""
    if items > sample.tested:
        held_out = counted(items, f"held-out {sample.noun}")
        wants.append(f"about {held_out}, where this run had {number(sample.tested)}")
        if sample.share and (whole := _about(items / sample.share)) > sample.available:
            rest = f" That is a file of about {counted(whole, sample.noun)}."
        elif sample.share:
            rest = " Your file has enough for that at Full size."
    if seeds:
        wants.append(f"about {counted(seeds, 'seed')} (set Items)")
    if not wants:
        return "The sample is large enough, but a control failed. Try another seed, or Full size."
    return f"If the effect stays as it is, an outcome would take {', and '.join(wants)}.{rest}"
