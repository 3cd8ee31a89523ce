"""From a file's samples, at any rate and raw or not, to a `Recording`.

Each repetition is treated by itself, so that no filter carries a test sample into training.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import scipy  # which imports its slow parts only when they are used

from backend.core.contract.errors import InputError, listing, quote
from backend.core.contract.results import Source
from backend.engines.emg.recording import RATE, Array, Labels, Mask, Recording, movements

BAND, MAINS = (20, 450), (50, 60)  # Hz
SMOOTHING, LONGEST_GAP = 0.05, 0.1  # seconds
SLOWEST, SLOWEST_RAW = 10, 100  # Hz
LONGEST = 3600  # seconds of movement


@dataclass(frozen=True)
class Samples:
    """A file's rows as they stand, with NaN for gaps. `pose` may have no columns."""

    name: str
    emg: Array
    pose: Array
    gesture: Labels
    repetition: Labels
    notes: list[str]
    names: Mapping[int, str] = field(default_factory=dict)


def labels(values: Array, what: str) -> Labels:
    """Gesture or repetition numbers. A gap counts as rest."""
    whole = np.nan_to_num(values, nan=0, posinf=-1, neginf=-1)
    if len(bad := np.flatnonzero((whole % 1 != 0) | (whole < 0) | (whole > 999))):
        raise InputError(
            f"{what} must hold whole numbers from 0 to 999, but sample {bad[0] + 1:,} is "
            f"{values[bad[0]]:g}."
        )
    return whole.astype(np.int64)


def swings(emg: Array) -> bool:
    """Whether the EMG is often below zero, as no envelope is."""
    return bool((emg < 0).mean() > 0.1)


def _looks_raw(emg: Array, rate: int) -> bool:
    """Raw EMG on an offset is told by its memory: 50 ms later it has none, and an envelope has."""
    lag, x = max(rate // 20, 1), np.nan_to_num(emg - np.nanmean(emg, 0))
    return swings(emg) or bool((x[lag:] * x[:-lag]).sum() < 0.1 * (x * x).sum())


@functools.cache
def _filters(rate: int) -> Array:
    low, high = BAND
    wide = 2 * high < rate
    band = scipy.signal.butter(
        4, BAND if wide else low, "band" if wide else "high", fs=rate, output="sos"
    )
    notches = [
        scipy.signal.tf2sos(*scipy.signal.iirnotch(f, 10, fs=rate)) for f in MAINS if 2 * f < rate
    ]
    return np.concatenate([band, *notches])


def _rectify(raw: Array, rate: int) -> Array:
    """Band-pass, notch out both mains frequencies, and take the moving root mean square."""
    clean = scipy.signal.sosfiltfilt(_filters(rate), raw - raw[0], axis=0)
    power = scipy.ndimage.uniform_filter1d(clean**2, round(SMOOTHING * rate), axis=0)
    return np.asarray(np.sqrt(power.clip(0)))


def _resample(values: Array, rate: int) -> Array:
    """The mean over each hundredth of a second."""
    if rate == RATE:
        return values
    edges = np.arange(len(values) * RATE // rate + 1) * rate / RATE
    whole = np.minimum(edges.astype(int), len(values) - 1)
    moved = values - values[0]  # so that a flat channel stays exactly flat
    area = (moved.cumsum(0) - moved)[whole] + (edges - whole)[:, None] * moved[whole]
    return np.asarray(values[0] + np.diff(area, axis=0) * RATE / rate)


def _bridge(values: Array) -> Array:
    """Fill gaps by a straight line."""
    filled, at = values.copy(), np.arange(len(values))
    for column in filled.T:
        if (gaps := np.isnan(column)).any():
            column[gaps] = np.interp(at[gaps], at[~gaps], column[~gaps])
    return filled


def _long_gaps(values: Array, rate: int, notes: list[str]) -> Mask:
    gaps = np.asarray(np.isnan(values).any(1))
    if not gaps.any():
        return gaps
    longer = np.ones(int(LONGEST_GAP * rate) + 1, bool)
    long = np.asarray(scipy.ndimage.binary_opening(gaps, longer))
    notes.append(
        f"{gaps.sum():,} rows have a gap or NaN, the first being sample {gaps.argmax() + 1:,}. "
        f"{long.sum():,} of them, in gaps of over {LONGEST_GAP} s, were left out; the rest were "
        "bridged by a straight line."
    )
    return long


def _finite(values: Array, what: str) -> Array:
    found = np.where(np.abs(values) < 1e30, values, np.nan)
    if len(empty := np.flatnonzero(np.isnan(found).all(0)) + 1):
        raise InputError(f"{what} {listing(empty.tolist())} hold only NaN or gaps. Remove them.")
    return found


def _check_flat(values: Array, what: str, notes: list[str]) -> None:
    flat = (np.flatnonzero(np.ptp(values, axis=0) == 0) + 1).tolist()
    if flat and len(flat) == values.shape[1]:
        raise InputError(f"All the {what} are flat: none changes during any gesture.")
    if flat:
        notes.append(f"Flat {what}, which carry nothing: {listing(flat)}.")


def prepare(samples: Samples, rate: int, kind: str) -> Recording:
    """The envelope and the pose of every repetition, at 100 Hz. `kind` is the setting `signal`."""
    emg, pose = _finite(samples.emg, "EMG channels"), _finite(samples.pose, "Pose sensors")
    raw = kind == "raw" or (kind == "auto" and _looks_raw(emg, rate))
    form = "raw EMG" if raw else "EMG envelope"
    if rate < (slowest := SLOWEST_RAW if raw else SLOWEST):
        raise InputError(f"Sampling rate (rate) must be {slowest} Hz or more for {form}.")
    if (moving := np.count_nonzero(samples.gesture) / rate) > LONGEST:
        raise InputError(
            f"At {rate} Hz the gestures last {moving / 60:,.0f} minutes, and {LONGEST // 60} is "
            "the most. Check Sampling rate (rate), or use part of the file."
        )
    notes = [
        f"Read {len(emg) / rate:,.0f} s from {quote(samples.name)}: {emg.shape[1]} channels of "
        f"{form}{' (filtered and rectified)' * raw} at {rate:,} Hz, {pose.shape[1]} pose sensors.",
        *samples.notes,
    ]
    values, channels = np.concatenate([emg, pose], axis=1), emg.shape[1]
    gesture = np.where(_long_gaps(values, rate, notes), 0, samples.gesture)
    spans = list(movements(gesture, samples.repetition))
    if not (kept := [span for span in spans if span.stop - span.start >= rate]):
        raise InputError(
            f"At {rate:,} Hz no gesture lasts a second without a gap, and a window takes one. "
            "Check Sampling rate (rate) and the gesture labels."
        )
    if short := len(spans) - len(kept):
        notes.append(f"Stretches of under a second, left out: {short:,}.")
    pieces = []
    for span in kept:
        part = _bridge(values[span])
        level = _rectify(part[:, :channels], rate) if raw else part[:, :channels].clip(0)
        rows = _resample(np.concatenate([level, part[:, channels:]], axis=1), rate)
        marks = np.tile([gesture[span.start], samples.repetition[span.start]], (len(rows), 1))
        marked = np.concatenate([rows, marks], axis=1)
        pieces += [marked, np.append(rows[-1], [0, 0])[None]]  # a row of rest keeps them apart
    whole = np.concatenate(pieces)
    emg, pose, numbers = whole[:, :channels], whole[:, channels:-2], whole[:, -2:].astype(np.int64)
    _check_flat(emg, "EMG channels", notes)
    _check_flat(pose, "pose sensors", notes)
    source = Source(name=samples.name, kind="user")
    return Recording(emg, pose, numbers[:, 0], numbers[:, 1], source, notes, samples.names)


def count_runs(gesture: Labels) -> Labels:
    """Repetition numbers for a file that has none: each gesture's runs, counted from 1."""
    repetition, counts = np.zeros_like(gesture), dict.fromkeys(gesture.tolist(), 0)
    for span in movements(gesture, np.zeros_like(gesture)):
        counts[gesture[span.start]] += 1
        repetition[span] = counts[gesture[span.start]]
    return repetition
