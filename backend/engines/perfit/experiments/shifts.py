"""`perfit.shifts`: the shifts that we recorded from distilgpt2, analysed afresh."""

import functools

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.data import tensor_files
from backend.engines.perfit import geometry, readers
from backend.engines.perfit.outputs import PerfitCoordinatesRow, ShiftsOutcome
from backend.engines.perfit.spec import PAPER, PerfitShiftsSettings

DRAWN_COORDINATES = 48  # the result holds so many of each shift's first coordinates


@functools.cache
def _recorded() -> dict[str, NDArray[np.float16]]:
    """The shifts by the number of retrieved items: (history or control, users, layers, width)."""
    return tensor_files.tensors(PAPER.assets / "shifts.safetensors")


def run(settings: PerfitShiftsSettings, upload: Upload | None) -> Steps[ShiftsOutcome]:
    """Project the chosen layer's shifts onto a plane, and count their directions."""
    yield from ()
    recorded = _recorded()[str(settings.shown)]
    shifts, control = recorded[:, : settings.crowd, settings.layer - 1].astype(float)
    names = [readers.name(user) for user in range(settings.crowd)]
    metrics, shift_rows, spectrum = geometry.describe(names, shifts, control, settings.centred)
    for user, row in enumerate(shift_rows):
        preferences = readers.preferences(user, seed=0)
        row["habit"] = readers.habit(preferences)
        row["quirks"] = readers.quirks(preferences)
    coordinates = shifts[:, :DRAWN_COORDINATES].round(4).tolist()
    numbers = [
        PerfitCoordinatesRow(user=name, shift=shift)
        for name, shift in zip(names, coordinates, strict=True)
    ]
    source = Source(name="Recorded states of distilgpt2, for simulated readers", kind="simulated")
    return Outcome(
        metrics=metrics,
        tables={"shifts": shift_rows, "spectrum": spectrum, "numbers": numbers},
        data=[source],
    )
