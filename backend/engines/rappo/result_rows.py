"""Builds the table rows that `rappo.pairs` and `rappo.train` share."""

from backend.engines.rappo.method import Array, Mask, RappoRule
from backend.engines.rappo.outputs import (
    Fate,
    RappoBatchRow,
    RappoLabelledPair,
    RappoMethodRow,
    RappoScoredPair,
)
from backend.engines.rappo.preferences import PreferencePair


def _share(values: Mask) -> float | None:
    return float(values.mean()) if len(values) else None


def method_row(
    name: str, correct: Mask, test_margins: Array, times_dropped: Array, flipped: Mask
) -> RappoMethodRow:
    """Sum up a method. The first two arrays are by test pair, and the last two by training pair."""
    drops = times_dropped.sum()
    return {
        "method": name,
        "accuracy": float(correct.mean()),
        "aligned": _share(correct[test_margins > 0]),
        "unaligned": _share(correct[test_margins <= 0]),
        "dropped": int(drops),
        "dropped_flipped": times_dropped[flipped].sum() / drops if drops else None,
    }


def labelled_pair(pair: PreferencePair, flipped: bool) -> RappoLabelledPair:
    """The texts of a pair as training saw it."""
    return RappoLabelledPair(
        prompt=pair.prompt, chosen=pair.chosen, rejected=pair.rejected, flipped=flipped
    )


def scored_pairs(
    pairs: list[PreferencePair], flipped: Mask, reference_margins: Array, losses: Array
) -> list[RappoScoredPair]:
    """The pairs as training saw them, with their rounded margins and losses."""
    columns = zip(
        pairs,
        flipped.tolist(),
        reference_margins.round(3).tolist(),
        losses.round(4).tolist(),
        strict=True,
    )
    return [
        {**labelled_pair(pair, flip), "reference": margin, "loss": loss}
        for pair, flip, margin, loss in columns
    ]


def batch_rows(
    pairs: list[PreferencePair],
    flipped: Mask,
    reference_margins: Array,
    losses: Array,
    dropped: Mask,
    rule: RappoRule,
) -> list[RappoBatchRow]:
    """One batch as RAPPO sees it, and what RAPPO does with each pair."""
    unaligned = rule.unaligned(reference_margins)
    rows: list[RappoBatchRow] = []
    for i, pair in enumerate(scored_pairs(pairs, flipped, reference_margins, losses)):
        fate: Fate = "dropped" if dropped[i] else "kept" if unaligned[i] else "safe"
        rows.append({**pair, "fate": fate})
    return rows
