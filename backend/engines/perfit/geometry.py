"""What users' shifts look like: in a plane, and by how many directions they need."""

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Record, records

Array = NDArray[np.float64]
LEVELS = (0.8, 0.9, 0.95)


def explained(shifts: Array, centred: bool) -> Array:
    """The share of the shifts' squared length that lies in the first 1, 2, … directions."""
    energy = np.linalg.svd(shifts - centred * shifts.mean(0), compute_uv=False) ** 2
    return np.asarray(energy.cumsum() / energy.sum() if energy.any() else np.ones_like(energy))


def plane(shifts: Array) -> Array:
    """Two unit directions: the mean shift's, and across it that in which the users differ most."""
    along = shifts.mean(0) / (np.linalg.norm(shifts.mean(0)) or 1)
    across = np.linalg.svd(shifts - np.outer(shifts @ along, along), False)[2][0]
    return np.array([along, across * np.sign(across[np.abs(across).argmax()])])


def describe(
    names: list[str], shifts: Array, control: Array, centred: bool
) -> tuple[dict[str, float], dict[str, list[Record]]]:
    """Metrics and tables. `control` holds the shifts that random text of the same length makes."""
    personal = [explained(one, True) for one in (shifts, control)]
    ours, theirs = personal if centred else [explained(one, False) for one in (shifts, control)]
    directions = plane(shifts)
    (x, y), (u, v) = (directions @ one.T for one in (shifts, control))
    size, control_size = (float(np.linalg.norm(one.mean(0))) for one in (shifts, control))
    metrics = {
        "collective": size,
        "personal": float(np.linalg.norm(shifts - shifts.mean(0), axis=1).mean()),
        "control_collective": control_size,
        "control_cosine": float(u.mean() / (control_size or 1)),
    }
    for level in LEVELS:
        metrics[f"rank_{level * 100:.0f}"] = int(np.searchsorted(ours, level)) + 1
        metrics[f"control_rank_{level * 100:.0f}"] = int(np.searchsorted(theirs, level)) + 1
    return metrics, {
        "shifts": records(user=names, along=x, across=y, control_along=u, control_across=v),
        "spectrum": records(
            rank=range(1, len(ours) + 1),
            history=ours,
            control=theirs,
            personal=personal[0],
            control_personal=personal[1],
        ),
    }
