"""The reader of NinaPro's MATLAB files."""

import io
import math
from typing import Any

import numpy as np
from scipy.io import matlab

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, fixed
from backend.core.contract.settings import Upload
from backend.engines.emg import envelope
from backend.engines.emg.recording import RATE, Array, EmgRecording

_RAW_RATES = {12: 2000, 16: 200}  # by channel count: NinaPro DB2 and DB5
_LENGTH_TOLERANCE = 10  # NinaPro's variables can differ in length by a row or two


def read(upload: Upload, rate: int = 0, kind: str = "auto") -> EmgRecording:
    """Read a NinaPro file. With no `rate`, it goes by the file's `frequency` or its layout."""
    variables = _load_variables(upload)
    stated_rate = variables.pop("frequency", np.zeros(1)).ravel()[0]
    lengths = {name: len(values) for name, values in variables.items()}
    rows, most_rows = min(lengths.values()), max(lengths.values())
    if most_rows - rows > _LENGTH_TOLERANCE:
        listed = ", ".join(f"{name} {fixed(count, 0)}" for name, count in lengths.items())
        raise InputError(f"The variables must have one row per sample, but they have: {listed}.")
    notes = []
    if most_rows > rows:
        notes.append(f"Variables differ in length; all were cut to {counted(rows, 'row')}.")

    emg = variables.pop("emg")[:rows]
    pose = variables.pop("glove", np.empty((rows, 0)))[:rows]
    # What remains is the gesture, and then the repetition if the file has it.
    for name, values in variables.items():
        if values.shape[1] != 1:
            raise InputError(f"{name} must be one column of whole numbers.")
    labels = [envelope.integer_labels(values[:rows, 0], name) for name, values in variables.items()]
    gesture = labels[0]

    raw = kind == "raw" or (kind == "auto" and envelope.is_bipolar(emg))
    layout_rate = _RAW_RATES.get(emg.shape[1], 0) if raw else RATE
    if not rate:
        rate = round(stated_rate) if 1 <= stated_rate <= 1e5 else layout_rate
    if not rate:
        raise InputError(
            "Set Sampling rate (rate). The file does not state it, and raw EMG with "
            f"{counted(emg.shape[1], 'channel')} is no NinaPro layout that we know."
        )
    repetition = labels[1] if len(labels) > 1 else envelope.count_repetitions(gesture)
    samples = envelope.FileSamples(upload.name, emg, pose, gesture, repetition, notes)
    return envelope.prepare(samples, rate, kind)


def screen(upload: Upload, settings: object) -> None:
    """Refuse a MATLAB file that would unpack to more than the limit."""
    if upload.content.startswith(b"MATLAB"):
        _variable_names(upload)


def _variable_names(upload: Upload) -> list[str]:
    """Name the variables to load, the gesture's before the repetition's, and check their size."""
    shapes = {name: (shape, kind) for name, shape, kind in _read_or_refuse(matlab.whosmat, upload)}
    if "restimulus" in shapes:  # NinaPro's labels after correction for the person's reaction time
        gesture, repetition = "restimulus", "rerepetition"
    else:
        gesture, repetition = "stimulus", "repetition"
    optional = (repetition, "glove", "frequency")
    names = [name for name in ("emg", gesture) if name in shapes]
    names += [name for name in optional if name in shapes and all(shapes[name][0])]
    for name in names:
        shape, kind = shapes[name]
        if len(shape) != 2 or 0 in shape or not (kind in ("double", "single") or "int" in kind):
            raise InputError(f"{name} must be a matrix of numbers, with one row per sample.")
    size = sum(4 * math.prod(shapes[name][0]) for name in names)
    config.UNPACKED_MB.check(size / 1e6, "The recording")
    return names


def _load_variables(upload: Upload) -> dict[str, Array]:
    """Load the variables that we use, as matrices with one row per sample."""
    names = _variable_names(upload)
    loaded = _read_or_refuse(matlab.loadmat, upload, variable_names=names)
    # This check follows the loading, so that a file that was cut short is reported as damaged.
    if "emg" not in names or not {"restimulus", "stimulus"} & set(names):
        raise InputError(
            f"The file lacks {'restimulus' if 'emg' in names else 'emg'}. It needs NinaPro's "
            "variables: emg and restimulus, and for zero-shot recognition glove."
        )
    variables = {}
    for name in names:
        values = np.real(loaded[name]).astype(np.float64)
        variables[name] = values.T if values.shape[0] < values.shape[1] else values
        config.COLUMNS.check(variables[name].shape[1], f"The variable {name}")
    return variables


def _read_or_refuse(reader: Any, upload: Upload, **options: Any) -> Any:
    try:
        return reader(io.BytesIO(upload.content), **options)
    except NotImplementedError:
        raise InputError("This is a MATLAB 7.3 file. Save it again with save(…, '-v7').") from None
    except Exception:
        raise InputError(
            f"The file {quote(upload.name)} is not a MATLAB .mat file, or it is damaged."
        ) from None
