"""The reader of NinaPro's MATLAB files."""

import io
import math
from typing import Any

import numpy as np
from scipy.io import matlab

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.settings import Upload
from backend.engines.emg import envelope
from backend.engines.emg.recording import RATE, Array, Recording

_RAW_RATES = {12: 2000, 16: 200}  # by channel count: NinaPro DB2 and DB5
_SLACK = 10  # NinaPro's variables can differ in length by a row or two


def read(upload: Upload, rate: int = 0, kind: str = "auto") -> Recording:
    """Read a NinaPro file. With no `rate`, it goes by the file's `frequency` or its layout."""
    found = _variables(upload)
    stated = found.pop("frequency", np.zeros(1)).ravel()[0]
    lengths = {name: len(values) for name, values in found.items()}
    rows = min(lengths.values())
    if max(lengths.values()) - rows > _SLACK:
        listed = ", ".join(f"{name} {count:,}" for name, count in lengths.items())
        raise InputError(f"The variables must have one row per sample, but they have: {listed}.")
    notes = [f"Variables differ in length; all were cut to {rows:,} rows."] * (
        len(set(lengths.values())) > 1
    )
    emg, pose = found.pop("emg")[:rows], found.pop("glove", np.empty((rows, 0)))[:rows]
    for name, values in found.items():
        if values.shape[1] != 1:
            raise InputError(f"{name} must be one column of whole numbers.")
    gesture, *repetition = (envelope.labels(values[:rows, 0], n) for n, values in found.items())
    raw = kind == "raw" or (kind == "auto" and envelope.swings(emg))
    usual = _RAW_RATES.get(emg.shape[1], 0) if raw else RATE
    if not (rate := rate or (round(stated) if 1 <= stated <= 1e5 else usual)):
        raise InputError(
            f"Set Sampling rate (rate). The file does not state it, and raw EMG with "
            f"{emg.shape[1]} channels is no NinaPro layout that we know."
        )
    counted = repetition[0] if repetition else envelope.count_runs(gesture)
    samples = envelope.Samples(upload.name, emg, pose, gesture, counted, notes)
    return envelope.prepare(samples, rate, kind)


def screen(upload: Upload, settings: object) -> None:
    """Refuse a MATLAB file that would unpack to more than the limit."""
    if upload.content.startswith(b"MATLAB"):
        _wanted(upload)


def _wanted(upload: Upload) -> list[str]:
    """The variables that we use. The gesture's comes before the repetition's."""
    shapes = {name: (shape, kind) for name, shape, kind in _attempt(matlab.whosmat, upload)}
    corrected = "restimulus" in shapes
    gesture, repetition = (
        ("restimulus", "rerepetition") if corrected else ("stimulus", "repetition")
    )
    optional = (repetition, "glove", "frequency")
    wanted = [name for name in ("emg", gesture) if name in shapes]
    wanted += [name for name in optional if name in shapes and all(shapes[name][0])]
    for name in wanted:
        shape, kind = shapes[name]
        if len(shape) != 2 or 0 in shape or not (kind in ("double", "single") or "int" in kind):
            raise InputError(f"{name} must be a matrix of numbers, with one row per sample.")
    size = sum(4 * math.prod(shapes[name][0]) for name in wanted)
    config.UNPACKED_MB.check(size / 1e6, "The recording")
    return wanted


def _variables(upload: Upload) -> dict[str, Array]:
    """Those variables, as matrices."""
    wanted = _wanted(upload)
    loaded = _attempt(matlab.loadmat, upload, variable_names=wanted)
    # Only now, since a file that was cut short lacks variables too.
    if "emg" not in wanted or not {"restimulus", "stimulus"} & set(wanted):
        raise InputError(
            f"The file lacks {'restimulus' if 'emg' in wanted else 'emg'}. It needs NinaPro's "
            "variables: emg and restimulus, and for zero-shot recognition glove."
        )
    found = {}
    for name in wanted:
        values = np.real(loaded[name]).astype(np.float64)
        found[name] = values.T if values.shape[0] < values.shape[1] else values
        config.COLUMNS.check(found[name].shape[1], f"The variable {name}")
    return found


def _attempt(reader: Any, upload: Upload, **options: Any) -> Any:
    try:
        return reader(io.BytesIO(upload.content), **options)
    except NotImplementedError:
        raise InputError("This is a MATLAB 7.3 file. Save it again with save(…, '-v7').") from None
    except Exception:
        raise InputError(
            f"The file {quote(upload.name)} is not a MATLAB .mat file, or it is damaged."
        ) from None
