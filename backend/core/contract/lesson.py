"""A lesson as its file has it: lesson format 1. A paper's tour is a lesson too.

Nothing here knows the papers. `runtime/lessons.py` holds a lesson's settings against them.
"""

import base64
import binascii
import hashlib
import itertools
import math
import tomllib
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote

FORMAT, TOUR_FILE = 1, "tour.toml"
SEEDS = 1_000_000_000
Line = Annotated[str, Field(max_length=300)]
Prose = Annotated[str, Field(max_length=4000)]
Value = bool | int | float | str
# What the students' copy leaves out, unless the lesson is for practice.
STEP_KEY = ("answer", "metric", "percent", "tolerance", "why", "check")
LESSON_KEY = ("aim", "mistakes")


class _LessonPart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class LessonStep(_LessonPart):
    """One `view` at the settings `start`, with a note and perhaps a question.

    `docs/teaching.md` describes the fields. `check` is for our tests: conditions separated by `;`,
    each a metric of the view (or `experiment.metric`) and then `rises`, `falls` or `stays` with the
    change, or `is`, `<` or `>` with a number.
    """

    view: Line
    title: Line = ""
    text: Prose = ""
    file: Line = ""
    start: dict[str, Value] = Field(default_factory=dict)
    preset: Line = ""
    change: dict[str, Value] = Field(default_factory=dict)
    controls: list[Line] | None = None
    personal: dict[str, list[Value]] = Field(default_factory=dict)
    question: Prose = ""
    options: list[Line] = Field(default_factory=list, max_length=8)
    number: bool = False
    answer: Line | float | None = None
    metric: Line = ""
    percent: bool = False
    tolerance: Annotated[float, Field(ge=0)] | None = None
    why: Prose = ""
    check: Prose = ""

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        has_key = self.answer is not None
        faults = {
            "it needs a question": not self.question.strip()
            and (self.options or self.number or self.change or self.preset or has_key),
            "it needs two different options or more": self.options
            and not 2 <= len(set(self.options) - {""}) == len(self.options),
            "it has both options and a number": self.options and self.number,
            "the answer must be one of the options, in quotes": has_key
            and not self.number
            and self.answer not in self.options,
            "the answer must be a number": self.number and isinstance(self.answer, str),
            "only a number is marked by a metric": self.metric and not self.number,
            "it has both an answer and a metric": self.metric and has_key,
            "a personal setting other than the seed needs values": any(
                not values and name != "seed" for name, values in self.personal.items()
            ),
            "a personal setting cannot also be changed": self.personal.keys() & self.change.keys(),
        }
        if fault := next((fault for fault, applies in faults.items() if applies), None):
            raise ValueError(fault)
        return self

    @property
    def paper(self) -> str:
        """The id of the paper whose tab it is on."""
        return self.view.partition(".")[0]

    @property
    def kind(self) -> Literal["", "choice", "number", "written"]:
        """What kind of answer it asks for, if any."""
        if not self.question.strip():
            return ""
        return "choice" if self.options else "number" if self.number else "written"

    @property
    def states(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings before the prediction, and after it."""
        return self.start, self.start | self.change

    def with_preset(self, presets: Mapping[str, Mapping[str, Any]]) -> Self:
        """The step in which the values of the preset that it names are part of its change."""
        if self.preset and self.preset not in presets:
            raise InputError(f"Its tab has no preset {quote(self.preset)}.")
        change = {**presets.get(self.preset, {}), **self.change}
        return self.model_copy(update={"preset": "", "change": change})

    def variants(self, most: int) -> list[dict[str, Value]]:
        """All that names can pick, or nothing if that is any seed or more than `most` variants."""
        if math.prod(map(len, self.personal.values())) > most:
            return []
        picks = itertools.product(*self.personal.values())
        return [dict(zip(self.personal, picked, strict=True)) for picked in picks]

    def picked_by(self, name: str) -> dict[str, Value]:
        """The personal settings of the student with this name. `names.js` picks the same."""
        numbers = {setting: _hash(f"{plain_name(name)}\n{setting}") for setting in self.personal}
        return {
            setting: values[numbers[setting] % len(values)] if values else numbers[setting] % SEEDS
            for setting, values in self.personal.items()
        }


def plain_name(name: str) -> str:
    """A name without what may differ when it is typed again: case, spacing and Unicode's forms."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def _hash(text: str) -> int:
    """FNV-1a, with its high bits mixed into the low. A page on plain HTTP has no SHA-256."""
    value = 0x811C9DC5
    for byte in text.encode(errors="replace"):
        value = (value ^ byte) * 0x01000193 % 2**32
    return value ^ (value >> 16)


class LessonFile(_LessonPart):
    """A data file that goes with a lesson: its `text`, or else its bytes in `base64`."""

    text: str = ""
    base64: str = ""

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        try:
            if self.content.strip() and not (self.text and self.base64):
                return self
        except (binascii.Error, UnicodeError):
            pass
        raise ValueError("it needs either its text, or its bytes in base64")

    @classmethod
    def of(cls, content: bytes) -> Self:
        """Keep UTF-8 as text that can be edited, and anything else as bytes."""
        text = content.decode(errors="replace").replace("\r\n", "\n")
        if "\ufffd" in text or any(c < " " and c not in "\n\t" for c in set(text)):
            return cls(base64=base64.b64encode(content).decode())
        return cls(text=text)

    @property
    def content(self) -> bytes:
        """The file's bytes."""
        return self.text.encode() or base64.b64decode(self.base64)


class Lesson(_LessonPart):
    """Steps, with what a teacher should know: `minutes`, an `aim` and common `mistakes`.

    A lesson for `practice` shows each right answer at once. One with a `hand_in` asks for a name,
    and ends on a recap. It closes with its `takeaway`, and leads to the paper whose id is `next`.
    """

    lesson_format: Literal[1]
    title: Line
    minutes: int = Field(0, ge=0, le=10_000)
    practice: bool = False
    hand_in: bool = True
    aim: Prose = ""
    mistakes: list[Prose] = Field(default_factory=list)
    takeaway: Prose = ""
    next: Line = ""
    steps: list[LessonStep] = Field(min_length=1)
    files: dict[str, LessonFile] = Field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a lesson's TOML, or say what is wrong with it."""
        config.LESSON_MB.check(len(text.encode(errors="replace")) / 1e6, "The lesson")
        try:
            return cls.of(tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"This is not a lesson, or it is damaged: {error}.") from None

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> Self:
        """Check a lesson's fields, or name the first few that are wrong."""
        check_format(written, "lesson")
        try:
            lesson = cls.model_validate(written)
        except ValidationError as error:
            faults = dict.fromkeys(map(_explain, error.errors()))
            raise InputError(" ".join(list(faults)[:3])) from None
        config.LESSON_STEPS.check(len(lesson.steps), f"A lesson of {len(lesson.steps)} steps")
        return lesson

    def to_dict(self) -> dict[str, Any]:
        """The fields that its file has."""
        return self.model_dump(exclude_defaults=True)

    def without_key(self) -> Self:
        """The same lesson with no right answer, explanation or note for the teacher."""
        left_out: Any = dict.fromkeys(LESSON_KEY, True) | {"steps": {"__all__": set(STEP_KEY)}}
        return self.model_validate(self.model_dump(exclude=left_out))

    def for_students(self) -> Self:
        """The copy that students get."""
        return self if self.practice else self.without_key()

    @property
    def digest(self) -> str:
        """What names the lesson in a hand-in. A correction of the key does not change it."""
        return hashlib.sha256(self.without_key().model_dump_json().encode()).hexdigest()[:16]


def check_format(written: object, kind: str) -> None:
    """Refuse what is no `kind` of file, or is of a later format than this release reads."""
    version = (
        written.get(f"{kind.replace('-', '_')}_format") if isinstance(written, Mapping) else None
    )
    if not isinstance(version, int):
        raise InputError(f"This is not a Paperplay {kind}: it does not say which format it has.")
    if version > FORMAT:
        raise InputError(
            f"This {kind} has format {version}, and this Paperplay reads up to {FORMAT}. Update "
            "Paperplay to open it."
        )


def _explain(fault: Mapping[str, Any]) -> str:
    place = list(fault["loc"])
    where = "The lesson"
    if len(place) > 1 and place[0] in ("steps", "files"):
        where = f"Step {place[1] + 1}" if place[0] == "steps" else f"The file {quote(place[1])}"
        place = place[2:]
    if fault["type"] == "extra_forbidden":
        return f"{where} has an unknown field, {quote(place[0])}."
    if fault["type"] == "missing" or (place == ["steps"] and fault["type"] == "too_short"):
        return f"{where} has no {place[0]}."
    if place and place[0] in ("start", "change", "personal", "answer"):
        return f"{where}: {place[0]} holds a value of the wrong kind."
    reason = fault["msg"].removeprefix("Value error, ")
    return f"{where}{''.join(f', {name}' for name in place[:1])}: {reason[0].lower()}{reason[1:]}."
