"""The reader of a recording in a table: one row per sample, with any number of channels."""

import fnmatch
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.settings import Upload
from backend.core.data.reading import Table, is_table, read_table
from backend.engines.emg import envelope, labels
from backend.engines.emg.recording import Array, EmgRecording
from backend.engines.emg.spec import EmgRecordingSettings

NO_RATE = (
    "Set Sampling rate (rate): how many of the table's rows make a second. "
    "On the page it is under “Correct how it is read”."
)
_GESTURE = ("restimulus", "gesture", "label", "class", "movement", "stimulus")
_REPETITION = ("rerepetition", "repetition", "rep", "trial")
_EMG = re.compile(r".*e[mx]g.*|(c|ch|chan|channel|e|electrode)[\W_]*\d+", re.IGNORECASE)
_POSE_WORDS = {"pose", "glove", "joint", "angle", "thumb", "index", "middle", "ring", "little"}
_POSE_WORDS |= {"pinky", "finger"}
# Beside one of these, "index" is a count and no finger.
_COUNTING_WORDS = {"sample", "row", "time", "frame", "packet", "trial", "window", "subject"}
_COUNTING_WORDS |= {"session", "gesture", "label", "class", "rep", "repetition", "channel", "level"}


def _names_a_pose(name: str) -> bool:
    """Go by whole words, so that `sample_index`, `triangle` and `string` are no part of a hand."""
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    words = {word.lower().removesuffix("s") for word in found}
    if words & {word.removesuffix("s") for word in _COUNTING_WORDS}:
        words.discard("index")
    return bool(words & _POSE_WORDS)


def is_sample_table(upload: Upload) -> bool:
    """Tell a table from a MATLAB file."""
    looks_like_table = is_table(upload) or upload.name.lower().endswith(".txt")
    return looks_like_table and not upload.content.startswith(b"MATLAB")


def sample_table(upload: Upload, settings: EmgRecordingSettings, head: int | None = None) -> Table:
    """Read the table of samples, or about its first `head` lines."""
    known = (*_GESTURE, *_REPETITION, settings.gesture_column, settings.repetition_column)
    return read_table(upload, settings, limit=config.SAMPLES, head=head, known=known)


def gesture_column(table: Table, settings: EmgRecordingSettings) -> str:
    """Find the column that says which gesture is being made."""
    if not (found := table.find(settings.gesture_column, _GESTURE)):
        raise InputError(
            "No column says which gesture is being made, so nothing could be scored. Name it in "
            f"Gesture column (gesture_column). The table has {table.listing()}."
        )
    return found


def repetition_column(table: Table, settings: EmgRecordingSettings) -> str:
    """Find the column that numbers the repetitions, or give "" if there is none."""
    return table.find(settings.repetition_column, _REPETITION) or ""


@dataclass(frozen=True)
class SampleColumns:
    """The columns of a table of samples, by role. `repetition` may be empty."""

    gesture: str
    repetition: str
    emg: list[str]
    pose: list[str]

    @classmethod
    def of(cls, table: Table, settings: EmgRecordingSettings) -> Self:
        """Find the columns that the settings name, and the others by their own names."""
        gesture, repetition = gesture_column(table, settings), repetition_column(table, settings)
        # A lone `index` is a row number, which pandas adds.
        others = [name for name in table.columns if name not in (gesture, repetition, "index")]
        emg = _listed_columns(table, settings.emg_columns)
        pose = _listed_columns(table, settings.pose_columns)
        if emg is None:
            emg = [name for name in others if _EMG.fullmatch(name) and name not in (pose or ())]
        if pose is None:
            pose = [name for name in others if _names_a_pose(name) and name not in emg]
        if not emg:
            raise InputError(
                "No column is named like emg1 or ch1. Give them in EMG columns (emg_columns). The "
                f"table has {table.listing()}."
            )
        if clashing := [name for name in emg if name in (*pose, gesture, repetition)]:
            raise InputError(
                f"Column {quote(clashing[0])} cannot be EMG and something else as well."
            )
        return cls(gesture, repetition, emg, pose)

    def notes(self, table: Table) -> list[str]:
        """Say which columns have which role, and which have none."""
        used = (*self.emg, *self.pose, self.gesture, self.repetition)
        roles = {
            "EMG": self.emg,
            "Pose": self.pose,
            "Gesture": [self.gesture],
            "Not used": [name for name in table.columns if name not in used],
            "Repetition": [self.repetition] if self.repetition else [],
        }
        notes = [f"{role}: {_describe_columns(group)}." for role, group in roles.items() if group]
        if not self.repetition:
            notes.append("Each gesture's runs were counted as its repetitions.")
        return notes


def read(upload: Upload, settings: EmgRecordingSettings) -> EmgRecording:
    """Read a recording from CSV, or from any other table format that the core reads."""
    table = sample_table(upload, settings)
    columns = SampleColumns.of(table, settings)
    if not settings.rate:
        raise InputError(NO_RATE)
    notes = columns.notes(table)
    gesture, names = labels.gestures(
        table.columns[columns.gesture], f"Column {quote(columns.gesture)}", settings.rest, notes
    )
    repetition = labels.count_repetitions(gesture)
    if columns.repetition:
        numbers = matrix(table, [columns.repetition])[:, 0]
        repetition = labels.whole_numbers(numbers, f"Column {quote(columns.repetition)}")
    emg, pose = matrix(table, columns.emg), matrix(table, columns.pose)
    samples = envelope.FileSamples(
        upload.name, emg, pose, gesture, repetition, [*table.notes, *notes], names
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


def matrix(table: Table, names: list[str]) -> Array:
    """Read some columns as numbers, (rows, columns), or refuse one that holds text."""
    columns = [np.empty((len(table.rows), 0))]
    for name in names:
        if (values := table.numbers(name)) is None:
            raise InputError(f"Column {quote(name)} must hold numbers, and holds text.")
        columns.append(values[:, None])
    return np.concatenate(columns, axis=1)
