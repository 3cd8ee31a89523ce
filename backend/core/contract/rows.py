"""The types of the table rows that several papers' results share."""

import base64
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from backend.core.contract.findings import FindingOutcome

Role = Literal["paper", "baseline", "reference"]
Variation = Literal["margin", "baseline", "method", "design", "left out"]


class NoMetrics(TypedDict):
    """The metrics of an experiment that reports only tables."""


class RowWithMethod(TypedDict):
    """The base of any row that belongs to one of the methods being compared."""

    method: str


class MethodRow(RowWithMethod):
    """A method's score in a claim check, with its 95% interval. One item gives no interval."""

    role: Role
    value: float
    low: float | None
    high: float | None


class ClaimTables(TypedDict):
    """The table that every claim check has. A paper with more tables inherits from this."""

    methods: list[MethodRow]


class ControlRow(TypedDict):
    """One of a finding's two controls.

    `value` is the low end of the known effect's interval (positive), or the share of false alarms
    (negative). For an identity, it is the widest gap.
    """

    finding: str
    control: Literal["positive", "negative"]
    compares: str
    value: float | None
    passed: bool


class SensitivityRow(TypedDict):
    """A finding's effect and outcome after one change."""

    finding: str
    varies: Variation
    change: str
    margin: float
    effect: float
    low: float | None
    high: float | None
    outcome: FindingOutcome


class TuningRow(RowWithMethod):
    """One trial of the tuning that came before a claim check."""

    options: str
    value: float
    chosen: bool


class FindingTables(ClaimTables):
    """The tables of a claim check that follows the protocol. The last three fill at its end."""

    controls: list[ControlRow]
    sensitivity: list[SensitivityRow]
    tuning: list[TuningRow]


class NeededRow(TypedDict):
    """About how many held-out units and seeds would decide a finding. None means unknown."""

    finding: str
    held_out: int | None
    seeds: int | None
    sentence: str


class OwnDataMetrics(TypedDict):
    """The metric of a claim check on a user's file: the first finding's effect."""

    effect: float | None


class OwnDataTables(FindingTables):
    """The tables of a claim check on a user's file, which are the same for every paper."""

    needed: list[NeededRow]


class FileRow(TypedDict):
    """A row of the table `files`: a download that the page offers and `--out` writes."""

    label: str
    name: str
    base64: str


def file_row(label: str, name: str, content: bytes) -> FileRow:
    """Offer `content` under a file name. The label completes the button's "Download …"."""
    return FileRow(label=label, name=name, base64=base64.b64encode(content).decode())


class AnswerRow(RowWithMethod):
    """A trained model's answer to a prompt. `right` is None if the true answer is unknown."""

    prompt: str
    answer: str
    right: NotRequired[bool | None]


class AnswerTables(TypedDict, total=False):
    """The tables that a training adds once it is over: the models' answers, and their weights."""

    answers: list[AnswerRow]
    files: list[FileRow]


class DigitRow(TypedDict):
    """The 8 × 8 digit that the classifiers were asked about, row by row, from 0 to 16."""

    pixels: list[int]


class ClassifierTables(AnswerTables, total=False):
    """The tables that a classifier's training adds. `digit` is empty for a user's own table."""

    digit: list[DigitRow]
