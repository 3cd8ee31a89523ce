"""Recordings of muscle activity with hand pose, and the reader of NinaPro's MATLAB files."""

import io
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import matlab

from backend.core import config
from backend.core.errors import InputError, quote
from backend.core.results import Source
from backend.core.settings import Upload

Array = NDArray[np.float64]
Labels = NDArray[np.int64]
RATE = 100  # Hz
_RAW_RATES = {12: 2000, 16: 200}  # by channel count: NinaPro DB2 and DB5
_SLACK = 10  # NinaPro's variables can differ in length by a row or two


@dataclass(frozen=True)
class Recording:
    """Rows at `RATE`: the EMG envelope, glove sensors, gesture (0 is rest) and repetition."""

    emg: Array
    pose: Array
    gesture: Labels
    repetition: Labels
    source: Source
    notes: list[str] = field(default_factory=list)


def read_mat(upload: Upload, rate: int = 0) -> Recording:
    """Read a NinaPro file. Raw EMG is rectified and averaged down to an envelope."""
    found = _variables(upload)
    lengths = {name: len(values) for name, values in found.items()}
    rows = min(lengths.values())
    if max(lengths.values()) - rows > _SLACK:
        listed = ", ".join(f"{name} {count:,}" for name, count in lengths.items())
        raise InputError(f"The variables must have one row per sample, but they have: {listed}.")
    notes = [f"Variables differ in length; all were cut to {rows:,} rows."] * (
        len(set(lengths.values())) > 1
    )
    emg, pose, gesture, repetition = (values[:rows] for values in found.values())
    for name, labels in zip(list(found)[2:], (gesture, repetition), strict=True):
        if labels.shape[1] != 1 or (labels % 1).any() or labels.min() < 0 or labels.max() > 255:
            raise InputError(f"{name} must be one column of whole numbers from 0 to 255.")
    raw = bool(emg.min() < 0)
    rate = rate or (_RAW_RATES.get(emg.shape[1], 0) if raw else RATE)
    if rate < RATE or rate % RATE or rows < rate:
        raise InputError(
            f"Set Sampling rate (rate) to the file's, a multiple of {RATE} Hz. The file does not "
            f"state it, and must hold a second or more; it has {rows:,} rows."
        )
    stride = rate // RATE
    kept = rows // stride * stride
    envelope = np.abs(emg - emg.mean(0)) if raw else emg
    envelope = envelope[:kept].reshape(-1, stride, emg.shape[1]).mean(1)
    if not np.ptp(envelope, axis=0).any() or not np.ptp(pose, axis=0).any():
        raise InputError("Every EMG channel, or every glove sensor, is flat.")
    if flat := [str(i + 1) for i in np.flatnonzero(np.ptp(envelope, axis=0) == 0)]:
        notes.append(f"Flat EMG channels, which carry nothing: {', '.join(flat)}.")
    read = (
        f"Read {rows / rate:,.0f} s from {quote(upload.name)}: {emg.shape[1]} channels of "
        f"{'raw EMG' if raw else 'EMG envelope'} at {rate:,} Hz, {pose.shape[1]} glove sensors."
    )
    return Recording(
        envelope,
        pose[:kept:stride],
        gesture[:kept:stride, 0].astype(np.int64),
        repetition[:kept:stride, 0].astype(np.int64),
        Source(name=upload.name, kind="user"),
        [read, *notes],
    )


def _variables(upload: Upload) -> dict[str, Array]:
    """EMG, glove, gesture and repetition, in that order, as matrices of finite numbers."""
    listing = _attempt(matlab.whosmat, upload)
    shapes = {name: (shape, kind) for name, shape, kind in listing}
    corrected = {"restimulus", "rerepetition"} <= set(shapes)
    labels = ["restimulus", "rerepetition"] if corrected else ["stimulus", "repetition"]
    wanted = ["emg", "glove", *labels]
    if missing := [name for name in wanted if name not in shapes]:
        raise InputError(
            f"The file lacks {', '.join(missing)}. It needs NinaPro's variables: emg, glove, "
            "restimulus and rerepetition."
        )
    for name in wanted:
        shape, kind = shapes[name]
        if len(shape) != 2 or 0 in shape or not (kind in ("double", "single") or "int" in kind):
            raise InputError(f"{name} must be a matrix of numbers, with one row per sample.")
    config.UNPACKED_MB.check(
        sum(4 * math.prod(shapes[n][0]) for n in wanted) / 1e6, "The recording"
    )
    loaded = _attempt(matlab.loadmat, upload, variable_names=wanted)
    found = {}
    for name in wanted:
        values = np.real(loaded[name]).astype(np.float64)
        values = values.T if len(values) == 1 else values
        config.COLUMNS.check(values.shape[1], f"The variable {name} (one row per sample)")
        if len(bad := np.flatnonzero(~(np.abs(values) < 1e30).all(1))):
            raise InputError(
                f"{name} has NaN or infinity in {len(bad):,} rows, first in row {bad[0] + 1}."
            )
        found[name] = values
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
