"""What is measured on a labelled set: how well scores separate it, and the paper's observations."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Record, records
from backend.core.stats import intervals
from backend.engines.mgt.corpus import ORIGINAL, Labelled

Scores = NDArray[np.float64]
Mask = NDArray[np.bool_]
HOPS = (1, 2, 3, 5, 10, 20, 40)
STRETCHES = (0, 5, 10, 20, 30, 50, 75, 100, 150, 200, 255)  # of positions
MOST_SLICES = 12  # of each kind


def tpr(scores: Scores, machine: Mask, rates: Sequence[float]) -> Scores:
    """The share of machine texts caught at the last ROC point within each false-positive rate."""
    if machine.all() or not machine.any():
        return np.full(len(rates), np.nan)
    human = np.append(np.sort(scores[~machine])[::-1], -np.inf)
    limits = human[(np.asarray(rates) * (len(human) - 1) + 1e-9).astype(int)]
    return np.asarray((scores[machine, None] > limits).mean(0))


def separation(scores: Mapping[str, Scores], machine: Mask, rows: Mask) -> Record:
    """AUROC and the true-positive rate at 1%, raw and calibrated, on some rows."""
    found: Record = {"humans": (rows & ~machine).sum(), "machines": (rows & machine).sum()}
    for prefix, name in (("raw_", "raw_score"), ("", "score")):
        found[f"{prefix}auroc"] = intervals.auroc(scores[name][rows], machine[rows])
        found[f"{prefix}tpr"] = tpr(scores[name][rows], machine[rows], [0.01])[0]
    return found


def roc(scores: Mapping[str, Scores], machine: Mask, rows: Mask) -> list[Record]:
    """Both curves, at every percent of false positives."""
    rates = np.linspace(0, 1, 101).tolist()
    raw, calibrated = (tpr(scores[n][rows], machine[rows], rates) for n in ("raw_score", "score"))
    return records(fpr=rates, raw_tpr=raw, tpr=calibrated)


def slices(texts: Sequence[Labelled], plain: Mask) -> Iterator[tuple[str, str, Mask]]:
    """Each domain, generator and alteration. The last two meet the people of their own domains."""
    machine = np.array([text.machine for text in texts])
    domains = np.array([text.domain for text in texts])
    for kind in ("domain", "generator", "variant"):
        values = np.array([getattr(text, kind) for text in texts])
        among = {"domain": plain, "generator": plain & machine, "variant": machine}[kind]
        names, counts = np.unique(values[among & (values != "")], return_counts=True)
        common = names[np.argsort(-counts, kind="stable")[: MOST_SLICES * (len(names) > 1)]]
        for name in sorted(common, key=lambda name: (name != ORIGINAL, name)):
            own = among & (values == name)
            peers = np.isin(domains, domains[own]) if kind != "domain" else own
            yield kind, str(name), own | (~machine & (peers if peers[~machine].any() else True))


def observations(scores: Scores, machine: Mask) -> dict[str, list[Record]]:
    """The mean gap between token scores: by their distance, and for neighbours by position.

    `scores` is (texts, tokens), padded with NaN. Distances skip the unsteady start, or it would
    count for more in the longer hops.
    """
    neighbours, instability = [], []
    for author, rows in (("human", scores[~machine]), ("machine", scores[machine])):
        for hop in HOPS:
            gaps = np.abs(rows[:, 10 + hop :] - rows[:, 10:-hop])
            neighbours += [{"author": author, "hop": hop} | row for row in _mean(gaps)]
        for start, stop in pairwise(STRETCHES):
            place = {"author": author, "position": (start + stop) / 2}
            instability += [place | row for row in _mean(np.abs(np.diff(rows))[:, start:stop])]
    return {"neighbours": neighbours, "instability": instability}


def _mean(gaps: Scores) -> list[Record]:
    """Over the texts that reach that far, if there are two."""
    reaching = gaps[~np.isnan(gaps).all(1)]
    if len(reaching) < 2:
        return []
    found = intervals.student_t(np.nanmean(reaching, 1))
    return [{"gap": found.value, "low": found.low, "high": found.high}]
