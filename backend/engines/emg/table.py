"""The reader of a recording in a table: one row per sample, with any number of channels."""

import fnmatch
import re

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import fixed
from backend.core.contract.settings import Upload
from backend.core.data.reading import Table, read_table
from backend.core.data.reading.numbers import is_gap
from backend.engines.emg import envelope
from backend.engines.emg.recording import Array, EmgRecording, Labels
from backend.engines.emg.spec import EmgZeroShotSettings

_GESTURE = ("restimulus", "gesture", "label", "class", "movement", "stimulus")
_REPETITION = ("rerepetition", "repetition", "rep", "trial")
_EMG = re.compile(r".*emg.*|(c|ch|chan|channel|e|electrode)[\W_]*\d+", re.IGNORECASE)
_POSE = re.compile(r".*(pose|glove|joint|angle|thumb|index|middle|ring|little|pinky).*", re.I)
_REST = ("rest", "relax", "idle", "0")
MOST_GESTURES = 60


def read(upload: Upload, settings: EmgZeroShotSettings) -> EmgRecording:
    """Read a recording from CSV, or from any other table format that the core reads."""
    table = read_table(upload, settings, limit=config.SAMPLES)
    if not (gesture_column := table.find(settings.gesture_column, _GESTURE)):
        raise InputError(
            "No column says which gesture is being made, so nothing could be scored. Name it in "
            f"Gesture column (gesture_column). The table has {table.listing()}."
        )
    repetition_column = table.find(settings.repetition_column, _REPETITION)
    # A lone `index` is a row number, which pandas adds.
    other_columns = [
        name for name in table.columns if name not in (gesture_column, repetition_column, "index")
    ]
    emg = _listed_columns(table, settings.emg_columns)
    pose = _listed_columns(table, settings.pose_columns)
    if emg is None:
        emg = [name for name in other_columns if _EMG.fullmatch(name) and name not in (pose or ())]
    if pose is None:
        pose = [name for name in other_columns if _POSE.fullmatch(name) and name not in emg]
    if not emg:
        raise InputError(
            "No column is named like emg1 or ch1. Give them in EMG columns (emg_columns). The "
            f"table has {table.listing()}."
        )
    if clashing := [name for name in emg if name in (*pose, gesture_column, repetition_column)]:
        raise InputError(f"Column {quote(clashing[0])} cannot be EMG and something else as well.")
    if not settings.rate:
        raise InputError("Set Sampling rate (rate): how many of the table's rows make a second.")
    gesture, names = _gesture_numbers(table, gesture_column)
    repetition = envelope.count_repetitions(gesture)
    if repetition_column:
        numbers = _matrix(table, [repetition_column])[:, 0]
        repetition = envelope.integer_labels(numbers, f"Column {quote(repetition_column)}")
    emg_values, pose_values = _matrix(table, emg), _matrix(table, pose)
    used = (*emg, *pose, gesture_column, repetition_column)
    roles = {
        "EMG": emg,
        "Pose": pose,
        "Gesture": [gesture_column],
        "Not used": [name for name in table.columns if name not in used],
        "Repetition": [repetition_column] if repetition_column else [],
    }
    notes = list(table.notes)
    notes += [f"{role}: {_describe_columns(group)}." for role, group in roles.items() if group]
    if not repetition_column:
        notes.append("Each gesture's runs were counted as its repetitions.")
    if names:
        numbering = ", ".join(f"{gesture} is {quote(name)}" for gesture, name in names.items())
        notes.append(f"Gestures: {numbering}.")
    samples = envelope.FileSamples(
        upload.name, emg_values, pose_values, gesture, repetition, notes, names
    )
    return envelope.prepare(samples, settings.rate, settings.signal)


def _describe_columns(names: list[str]) -> str:
    if len(names) < 4:
        return ", ".join(map(quote, names))
    return f"{len(names)} columns, {quote(names[0])} to {quote(names[-1])}"


def _listed_columns(table: Table, setting: str) -> list[str] | None:
    """Find the columns that a setting lists by name or pattern, or None if the setting is empty."""
    if not (words := [word.strip() for word in setting.split(",") if word.strip()]):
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


def _gesture_numbers(table: Table, column: str) -> tuple[Labels, dict[int, str]]:
    """Give each row's gesture number, and the gestures' names, numbered as they first appear."""
    words = [
        "0" if is_gap(cell) else str(cell).strip().casefold() for cell in table.columns[column]
    ]
    found = [word for word in dict.fromkeys(words) if word not in _REST]
    if all(re.fullmatch(r"-?\d+([.,]\d*)?", word) for word in found):
        numbers = {word: float(word.replace(",", ".")) for word in found}
        values = np.array([numbers.get(word, 0.0) for word in words])
        return envelope.integer_labels(values, f"Column {quote(column)}"), {}
    if len(found) > MOST_GESTURES:
        raise InputError(
            f"Column {quote(column)} has {fixed(len(found), 0)} different values, and "
            f"{MOST_GESTURES} gestures is the most. Name the right one in Gesture column "
            "(gesture_column)."
        )
    numbered = {word: number for number, word in enumerate(found, 1)}
    return np.array([numbered.get(word, 0) for word in words]), dict(enumerate(found, 1))
