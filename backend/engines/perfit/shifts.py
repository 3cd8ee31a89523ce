"""The instant view: the shifts that we recorded from distilgpt2, analysed afresh."""

import functools

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from backend.core.contract.results import Outcome, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.engines.perfit import geometry, readers
from backend.engines.perfit.spec import PAPER, Shifts

NUMBERS = 48  # of each shift's, from the first on, are given to be drawn


@functools.cache
def _recorded() -> dict[str, NDArray[np.float16]]:
    """By the number of items shown: (history, control) x users x layers x width."""
    return load_file(PAPER.assets / "shifts.safetensors")


def run(settings: Shifts, upload: Upload | None) -> Steps[Outcome]:
    """Project the chosen layer's shifts, and count their directions."""
    yield from ()
    shifts, control = _recorded()[str(settings.shown)][:, : settings.crowd, settings.layer - 1]
    names = [readers.name(user) for user in range(settings.crowd)]
    metrics, tables = geometry.describe(
        names, shifts.astype(float), control.astype(float), settings.centred
    )
    for user, row in enumerate(tables["shifts"]):
        wishes = readers.wishes(user, 0)
        row |= {"habit": readers.habit(wishes), "quirks": readers.quirks(wishes)}
    numbers = shifts[:, :NUMBERS].astype(float)
    tables["numbers"] = records(user=names, shift=numbers.round(4))
    source = Source(name="Recorded states of distilgpt2, for simulated readers", kind="simulated")
    return Outcome(metrics=metrics, tables=tables, data=[source])
