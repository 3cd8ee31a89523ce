"""Settings, declared once. Validation, controls, links, the command line and docs read them.

class Run(Settings):
    steps: Annotated[int, Number("Steps", "How long to train.", 1, 100)] = 10
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.needs import Needs
from backend.core.contract.results import Source


@dataclass(frozen=True)
class Control:
    """A setting's label and help text. This base class itself declares a checkbox."""

    label: str
    help: str

    def prepare(self, value: Any) -> Any:
        """Bring another spelling of a value into the usual one."""
        return value

    def check(self, value: Any, trusted: bool) -> None:
        """Raise ValueError if the value is not allowed. Visitors of a server are not trusted."""

    def allowed(self) -> str:
        """The allowed values, in words."""
        return "true or false"

    def written(self, value: Any) -> str:
        """A value as its control shows it."""
        return ("on" if value else "off") if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Number(Control):
    """A number within bounds. `step` is for its slider; without one it is typed."""

    low: float
    limit: float | config.Limit
    step: float | None = 1

    @property
    def high(self) -> float:
        """The upper bound now in force."""
        return self.limit.value if isinstance(self.limit, config.Limit) else self.limit

    def check(self, value: Any, trusted: bool) -> None:
        if not self.low <= value <= self.high:
            raisable = isinstance(self.limit, config.Limit) and value > self.high
            hint = f" ({getattr(self.limit, 'variable', '')} raises this)" if raisable else ""
            raise ValueError(f"must be {self.allowed()}{hint}")

    def allowed(self) -> str:
        return f"from {self.written(self.low)} to {self.written(self.high)}"

    def written(self, value: Any) -> str:
        if not isinstance(value, int | float):
            return str(value)
        return f"{Decimal(str(value + 0)).normalize():,f}"


@dataclass(frozen=True)
class Choice(Control):
    """One of some options, each with its label. `open` lets the operator name any other."""

    offered: Mapping[Any, str] | Callable[[], Mapping[Any, str]]
    open: bool = False

    @property
    def options(self) -> Mapping[Any, str]:
        """Values and their labels."""
        return self.offered() if callable(self.offered) else self.offered

    def check(self, value: Any, trusted: bool) -> None:
        if value not in self.options and not (self.open and trusted and value):
            raise ValueError(f"must be {self.allowed()}")

    def allowed(self) -> str:
        return "one of " + ", ".join(
            label if label == str(value) else f"“{label}” ({value})"
            for value, label in self.options.items()
        )

    def written(self, value: Any) -> str:
        return next((label for one, label in self.options.items() if one == value), str(value))


@dataclass(frozen=True)
class Text(Control):
    """Typed text. If `private`, it stays out of links and of the disk cache.

    With a `joiner`, a list (or a list written as JSON) is taken too, and joined by it.
    """

    lines: int = 1
    private: bool = True
    joiner: str = ""

    def prepare(self, value: Any) -> Any:
        if self.joiner and isinstance(value, str) and value.startswith("["):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        if self.joiner and isinstance(value, list | tuple):
            return self.joiner.join(" ".join(str(item).split()) for item in value)
        return value.replace("\r\n", "\n") if isinstance(value, str) else value

    def check(self, value: Any, trusted: bool) -> None:
        if len(value) > config.CHARACTERS.value:
            raise ValueError(f"must be {self.allowed()} ({config.CHARACTERS.variable} raises this)")

    def allowed(self) -> str:
        return f"text of at most {config.CHARACTERS}"


@dataclass(frozen=True)
class Saved(Text):
    """The contents of a JSON file that a run saved. The operator may give its path instead."""

    lines: int = 2

    def check(self, value: Any, trusted: bool) -> None:
        if value and (not value.startswith("{") or len(value) > config.UPLOADED_TEXT.value):
            raise ValueError(f"must be {self.allowed()}")

    def prepare(self, value: Any) -> Any:
        return value.lstrip("\ufeff").strip() if isinstance(value, str) else value

    def allowed(self) -> str:
        return f"the JSON of a saved file, at most {config.UPLOADED_TEXT}"


@dataclass(frozen=True)
class Upload:
    """A user's file."""

    name: str
    content: bytes

    @property
    def source(self) -> Source:
        """How a result names it."""
        return Source(name=self.name, kind="user")


@dataclass(frozen=True)
class ExampleColumns:
    """The `roles` of the columns in a table of examples, each with the other names it goes by.

    `prompt` and `answers` name the roles that a conversation fills. An `optional` role may have no
    column, a `sparse` one may have empty cells, and the cells of a `listed` one may be lists.
    """

    roles: Mapping[str, tuple[str, ...]] = field(hash=False)
    prompt: str = ""
    answers: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    sparse: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()


class Settings(BaseModel):
    """The base of every experiment's settings."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    seed: Annotated[
        int, Number("Seed", "The same seed gives the same random draws.", 0, 999_999_999, None)
    ] = 0

    def needs(self, upload: Upload | None) -> Needs:
        """What a run with these settings will use."""
        return Needs(seconds=0.1)

    @classmethod
    def file_only(cls) -> list[str]:
        """The settings that cannot be changed unless the run has a file."""
        return []

    def without(self, name: str) -> Self:
        """Copy the settings with one text emptied, as a cache key for work that ignores it."""
        return self.model_copy(update={name: ""})

    @classmethod
    def controls(cls) -> dict[str, Control]:
        """Each setting's declaration, with the seed last."""
        names = sorted(cls.model_fields, key=lambda name: name == "seed")
        return {name: cls._control(name) for name in names}

    @classmethod
    def parse(cls, values: Mapping[str, Any], trusted: bool = True) -> Self:
        """Validate values from outside, or raise one message that names each fault."""
        try:
            return cls.model_validate(dict(values), context={"trusted": trusted})
        except ValidationError as error:
            raise InputError(" ".join(cls._explain(e) for e in error.errors()[:5])) from None

    @classmethod
    def parse_one(cls, name: str, value: Any) -> Any:
        """Validate one visitor's value by itself, leaving aside rules that span settings."""
        control, kind = cls._control(name), cls.model_fields[name].annotation
        try:
            parsed: Any = TypeAdapter(kind or str).validate_python(control.prepare(value))
            control.check(parsed, trusted=False)
        except ValueError:
            fault = {"loc": [name], "type": "", "msg": "", "input": value}
            raise InputError(cls._explain(fault)) from None
        return parsed

    @classmethod
    def _control(cls, name: str | None) -> Control:
        metadata = cls.model_fields[name or ""].metadata
        return next(item for item in metadata if isinstance(item, Control))

    @field_validator("*", mode="before")
    @classmethod
    def _prepare(cls, value: Any, info: ValidationInfo) -> Any:
        return cls._control(info.field_name).prepare(value)

    @field_validator("*")
    @classmethod
    def _check(cls, value: Any, info: ValidationInfo) -> Any:
        cls._control(info.field_name).check(value, (info.context or {}).get("trusted", True))
        return value

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        reason = fault["msg"].removeprefix("Value error, ")
        if not fault["loc"]:
            return str(reason)
        name = str(fault["loc"][0])
        if name not in cls.model_fields:
            close = get_close_matches(name, cls.model_fields, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            return (
                f"There is no setting {quote(name)}.{hint} There are: {', '.join(cls.controls())}."
            )
        control = cls._control(name)
        if fault["type"] != "value_error":
            kinds: dict[Any, str] = {int: "a whole number ", float: "a number "}
            kind = kinds.get(cls.model_fields[name].annotation, "")
            reason = f"must be {kind if isinstance(control, Number) else ''}{control.allowed()}"
        given = "empty" if fault["input"] in (None, "") else quote(fault["input"])
        return f"{control.label} ({name}) {reason}, not {given}."


class ClaimSettings(Settings):
    """The base of every claim check's settings.

    A check that takes a file also inherits from other settings, which apply only to that file.
    """

    size: Annotated[
        str,
        Choice(
            "Size",
            "Quick runs live. Full takes minutes and uses real data where there is some.",
            {"quick": "Quick", "full": "Full"},
        ),
    ] = "quick"
    items: Annotated[
        int, Number("Items", "How many pairs to compare. 0 leaves it to the size.", 0, 1000, None)
    ] = 0

    def count(self, quick: int, full: int) -> int:
        """The number of items to compare."""
        return self.items or (full if self.size == "full" else quick)

    @property
    def own_runs(self) -> int:
        """The number of seeds that each method is trained with on a user's file."""
        return self.count(quick=5, full=10)

    @property
    def own_trainings(self) -> int:
        """About how often each method is trained on a user's file, with its tuning."""
        return self.own_runs + (14 if self.size == "full" else 4)

    @classmethod
    def file_only(cls) -> list[str]:
        others = (base for base in cls.__bases__ if not issubclass(base, ClaimSettings))
        names = (name for base in others for name in getattr(base, "model_fields", ()))
        return [name for name in dict.fromkeys(names) if name != "seed"]


class TrainingClaimSettings(ClaimSettings):
    """The base of the settings of a claim check that trains for a number of steps."""

    training: Annotated[
        int,
        Number("Steps in the claim", "0 leaves it to the size.", 0, config.TRAINING_STEPS, None),
    ] = 0


class TableSettings(Settings):
    """The base of settings that go with an uploaded table: ways to correct how it was read."""

    header_row: Annotated[
        int, Number("Header row", "The row that names the columns. 0 finds it.", 0, 1000, None)
    ] = 0
    no_header: Annotated[
        bool, Control("No header", "Every row is data. The columns are called column 1, and so on.")
    ] = False
    sheet: Annotated[
        str, Text("Sheet", "Of a workbook, by name or number. Empty takes the first with a table.")
    ] = ""
    decimal: Annotated[
        str,
        Choice(
            "Decimal mark",
            "How the file writes one and a half.",
            {"auto": "Find out", "point": "1.5", "comma": "1,5"},
        ),
    ] = "auto"
    encoding: Annotated[
        str,
        Text(
            "Encoding", "Such as cp1251, if letters come out wrong. Empty finds it.", private=False
        ),
    ] = ""


class ExampleSettings(TableSettings):
    """The base of settings that go with an uploaded table of training examples."""

    columns: Annotated[
        str,
        Text(
            "Columns",
            "Their names, in the template's order, parted by commas. A + joins the parts of a "
            "prompt, and a - stands for no column. Empty finds them.",
        ),
    ] = ""


class LabelColumnSettings(TableSettings):
    """The base of settings that go with an uploaded table of rows and their classes."""

    label: Annotated[
        str, Text("Label column", "Empty takes one named label, class or target, or else the last.")
    ] = ""


class LabelledSettings(LabelColumnSettings):
    """The base of settings that train a classifier on digits, or on a user's labelled table."""

    ask: Annotated[
        str,
        Text(
            "Ask the trained models",
            "Draw a digit on the pad, or type a row of your table. Running again retrains nothing.",
        ),
    ] = ""


LearningRate = Annotated[
    float, Number("Learning rate", "For every method. 0 takes the rates that we tuned.", 0, 1, None)
]
LoraRank = Annotated[
    int, Number("LoRA rank", "A higher one has more weights to train.", 1, 256, None)
]
BatchSize = Annotated[
    int, Number("Batch size", "Examples in each step. 0 takes our usual size.", 0, 256, None)
]
# The settings that say how a file is read.
READER_SETTINGS = ("columns", "label", "header_row", "no_header", "sheet", "decimal", "encoding")
