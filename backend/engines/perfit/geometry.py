"""What users' shifts look like: in a plane, and by how many directions they need.

`shifts` is (users, width) throughout, and `control` the shifts that random text as long makes.
"""

import numpy as np
from numpy.typing import NDArray

from backend.engines.perfit.outputs import PerfitShiftRow, PerfitShiftsMetrics, PerfitSpectrumRow

Array = NDArray[np.float64]


def explained(shifts: Array, centred: bool) -> Array:
    """The share of the shifts' squared length that lies in the first 1, 2, … directions."""
    if centred:
        shifts = shifts - shifts.mean(0)
    energy = np.linalg.svd(shifts, compute_uv=False) ** 2
    return np.asarray(energy.cumsum() / energy.sum() if energy.any() else np.ones_like(energy))


def held_out(shifts: Array, user: int, ranks: int, centred: bool) -> Array:
    """The share of one user's shift in the first 1, 2, …, `ranks` directions of the others'."""
    others = np.delete(shifts, user, 0)
    centre = others.mean(0) if centred else 0
    _, lengths, directions = np.linalg.svd(others - centre, full_matrices=False)
    own, energy = shifts[user] - centre, np.zeros(ranks)
    spanned = directions[lengths > 1e-9 * np.abs(others).max()][:ranks]
    energy[: len(spanned)] = (spanned @ own) ** 2
    return np.asarray(energy.cumsum() / (own @ own or 1))


def plane(shifts: Array) -> Array:
    """Two unit directions: the mean shift's, and across it that in which the users differ most."""
    along = shifts.mean(0) / (np.linalg.norm(shifts.mean(0)) or 1)
    remainders = shifts - np.outer(shifts @ along, along)
    across = np.linalg.svd(remainders, full_matrices=False).Vh[0]
    sign = np.sign(across[np.abs(across).argmax()])  # an SVD may return either sign
    return np.array([along, across * sign])


def _rank(explained_shares: Array, level: float) -> int:
    """The fewest directions that explain this share of the shifts."""
    return int(np.searchsorted(explained_shares, level)) + 1


def describe(
    names: list[str], shifts: Array, control: Array, centred: bool
) -> tuple[PerfitShiftsMetrics, list[PerfitShiftRow], list[PerfitSpectrumRow]]:
    """The shifts' sizes and ranks, each user's place in the plane, and the spectrum."""
    personal, control_personal = explained(shifts, True), explained(control, True)
    spectrum = personal if centred else explained(shifts, False)
    control_spectrum = control_personal if centred else explained(control, False)
    directions = plane(shifts)
    points, control_points = directions @ shifts.T, directions @ control.T  # (2, users)
    control_size = float(np.linalg.norm(control.mean(0)))
    metrics: PerfitShiftsMetrics = {
        "collective": float(np.linalg.norm(shifts.mean(0))),
        "personal": float(np.linalg.norm(shifts - shifts.mean(0), axis=1).mean()),
        "control_collective": control_size,
        "control_cosine": float(control_points[0].mean() / (control_size or 1)),
        "rank_80": _rank(spectrum, 0.8),
        "control_rank_80": _rank(control_spectrum, 0.8),
        "rank_90": _rank(spectrum, 0.9),
        "control_rank_90": _rank(control_spectrum, 0.9),
        "rank_95": _rank(spectrum, 0.95),
        "control_rank_95": _rank(control_spectrum, 0.95),
    }
    places = zip(names, points.T.tolist(), control_points.T.tolist(), strict=True)
    shift_rows = [
        PerfitShiftRow(
            user=name, along=x, across=y, control_along=control_x, control_across=control_y
        )
        for name, (x, y), (control_x, control_y) in places
    ]
    spectrum_rows = [
        PerfitSpectrumRow(
            rank=i + 1,
            history=spectrum.item(i),
            control=control_spectrum.item(i),
            personal=personal.item(i),
            control_personal=control_personal.item(i),
        )
        for i in range(len(spectrum))
    ]
    return metrics, shift_rows, spectrum_rows
