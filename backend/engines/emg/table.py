"""A recording as a table: one row per sample, with any number of channels."""

import fnmatch
import re

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.settings import Upload
from backend.core.data.reading import Table, read_table
from backend.core.data.reading.numbers import is_gap
from backend.engines.emg import envelope
from backend.engines.emg.recording import Array, Labels, Recording
from backend.engines.emg.spec import ZeroShot

_GESTURE = ("restimulus", "gesture", "label", "class", "movement", "stimulus")
_REPETITION = ("rerepetition", "repetition", "rep", "trial")
_EMG = re.compile(r".*emg.*|(c|ch|chan|channel|e|electrode)[\W_]*\d+", re.IGNORECASE)
_POSE = re.compile(r".*(pose|glove|joint|angle|thumb|index|middle|ring|little|pinky).*", re.I)
_REST = ("rest", "relax", "idle", "0")
MOST_GESTURES = 60


def read(upload: Upload, settings: ZeroShot) -> Recording:
    """Read CSV or any other table that the core can."""
    table = read_table(upload, settings, limit=config.SAMPLES)
    if not (label := table.find(settings.gesture_column, _GESTURE)):
        raise InputError(
            "No column says which gesture is being made, so nothing could be scored. Name it in "
            f"Gesture column (gesture_column). The table has {table.listing()}."
        )
    counted = table.find(settings.repetition_column, _REPETITION)
    # A lone `index` is a row number, which pandas adds.
    rest = [name for name in table.columns if name not in (label, counted, "index")]
    emg = _named(table, settings.emg_columns)
    pose = _named(table, settings.pose_columns)
    if emg is None:
        emg = [name for name in rest if _EMG.fullmatch(name) and name not in (pose or ())]
    if pose is None:
        pose = [name for name in rest if _POSE.fullmatch(name) and name not in emg]
    if not emg:
        raise InputError(
            "No column is named like emg1 or ch1. Give them in EMG columns (emg_columns). The "
            f"table has {table.listing()}."
        )
    if twice := [name for name in emg if name in (*pose, label, counted)]:
        raise InputError(f"Column {quote(twice[0])} cannot be EMG and something else as well.")
    if not settings.rate:
        raise InputError("Set Sampling rate (rate): how many of the table's rows make a second.")
    gesture, names = _gestures(table, label)
    repetition = envelope.count_runs(gesture)
    if counted:
        repetition = envelope.labels(_matrix(table, [counted])[:, 0], f"Column {quote(counted)}")
    signals = _matrix(table, emg), _matrix(table, pose)
    unused = [name for name in table.columns if name not in (*emg, *pose, label, counted)]
    roles = {"EMG": emg, "Pose": pose, "Gesture": [label], "Not used": unused}
    roles["Repetition"] = [counted] if counted else []
    notes = [*table.notes, *(f"{role}: {_span(found)}." for role, found in roles.items() if found)]
    if not counted:
        notes.append("Each gesture's runs were counted as its repetitions.")
    if names:
        notes.append("Gestures: " + ", ".join(f"{n} is {quote(x)}" for n, x in names.items()) + ".")
    samples = envelope.Samples(upload.name, *signals, gesture, repetition, notes, names)
    return envelope.prepare(samples, settings.rate, settings.signal)


def _span(names: list[str]) -> str:
    if len(names) < 4:
        return ", ".join(map(quote, names))
    return f"{len(names)} columns, {quote(names[0])} to {quote(names[-1])}"


def _named(table: Table, wanted: str) -> list[str] | None:
    """The columns that a setting lists, or None if it is empty."""
    if not (words := [word.strip() for word in wanted.split(",") if word.strip()]):
        return None
    if [word.casefold() for word in words] == ["none"]:
        return []
    found = []
    for word in words:
        matches = [n for n in table.columns if fnmatch.fnmatchcase(n.casefold(), word.casefold())]
        found += matches or [str(table.find(word))]
    return list(dict.fromkeys(found))


def _matrix(table: Table, names: list[str]) -> Array:
    columns = [np.empty((len(table.rows), 0))]
    for name in names:
        if (values := table.numbers(name)) is None:
            raise InputError(f"Column {quote(name)} must hold numbers, and holds text.")
        columns.append(values[:, None])
    return np.concatenate(columns, axis=1)


def _gestures(table: Table, column: str) -> tuple[Labels, dict[int, str]]:
    """Their numbers. Names are numbered in the order that they first appear."""
    words = [
        "0" if is_gap(cell) else str(cell).strip().casefold() for cell in table.columns[column]
    ]
    found = [word for word in dict.fromkeys(words) if word not in _REST]
    if all(re.fullmatch(r"-?\d+([.,]\d*)?", word) for word in found):
        numbers = {word: float(word.replace(",", ".")) for word in found}
        values = np.array([numbers.get(word, 0.0) for word in words])
        return envelope.labels(values, f"Column {quote(column)}"), {}
    if len(found) > MOST_GESTURES:
        raise InputError(
            f"Column {quote(column)} has {len(found):,} different values, and {MOST_GESTURES} "
            "gestures is the most. Name the right one in Gesture column (gesture_column)."
        )
    numbered = {word: number for number, word in enumerate(found, 1)}
    return np.array([numbered.get(word, 0) for word in words]), dict(enumerate(found, 1))
