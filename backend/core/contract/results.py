"""What experiments yield and return. All of it is plain data that survives JSON."""

import json
import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field

from backend.core.contract.errors import InputError
from backend.core.contract.findings import Finding

Record = dict[str, Any]  # a row of any table; engines and tabs use the types in `outputs.py`
Verdict = Literal["holds", "unresolved", "reversed"]
Typed = Literal["Your text", "Your question", "Your report", "Your row", "Your observation"]
MIN_ITEMS = 5  # with fewer, a claim is unresolved whatever its interval
MOST_METRICS_SHOWN = 6  # in a result's repr
Metrics_co = TypeVar("Metrics_co", covariant=True)
Tables_co = TypeVar("Tables_co", covariant=True)


def plain(value: Any) -> Any:
    """Turn NumPy and torch values into Python's own, and NaN or infinity into None."""
    if value is None or type(value) in (int, str, bool):  # the most common, so first
        return value
    if type(value) is float:
        return value if math.isfinite(value) else None
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict | Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value


class _Immutable(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)


class Source(_Immutable):
    """Data that a result rests on, and what kind of data it is."""

    name: str
    kind: Literal["real", "simulated", "model-written", "user"]
    credit: str = ""

    @classmethod
    def typed(cls, name: Typed = "Your text") -> Self:
        """The source of something that a user typed or drew."""
        return cls(name=name, kind="user")

    @property
    def is_file(self) -> bool:
        """Whether it is a file that the user gave."""
        return self.kind == "user" and self.name not in get_args(Typed)


class Claim(_Immutable):
    """An effect against zero, for programs. People are shown a `Finding` and its outcome."""

    statement: str
    effect: float
    low: float | None
    high: float | None
    n: int
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Outcome(Generic[Metrics_co, Tables_co]):
    """What an experiment returns, with the types of metrics and tables from its `outputs.py`.

    The first table is the one that the page offers as CSV. NumPy and torch values become Python's
    own, and NaN becomes None, so a number that can be undefined is declared as `float | None`.
    """

    metrics: Metrics_co
    tables: Tables_co
    claim: Claim | None = None
    claims: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    data: list[Source] = field(default_factory=list)

    def __post_init__(self) -> None:
        # The copies also keep a partial result from changing while the experiment goes on.
        for name in ("metrics", "tables"):
            object.__setattr__(self, name, plain(getattr(self, name)))
        for name in ("claims", "notes", "data"):
            object.__setattr__(self, name, list(getattr(self, name)))


class Provenance(_Immutable):
    """Where a result came from. `recorded` is the command, for one that ships with Paperplay."""

    models: list[dict[str, str]]
    data: list[Source]
    seconds: float
    version: str
    recorded: str | None = None


class Result(_Immutable):
    """A run's answer with the settings that produced it: result format 1."""

    format: Literal[1] = Field(1, alias="schema")
    experiment: str
    settings: dict[str, Any]
    metrics: dict[str, int | float | None]
    tables: dict[str, list[Record]]
    claim: Claim | None
    claims: list[Finding] = []
    notes: list[str]
    provenance: Provenance

    def __repr__(self) -> str:
        shown = list(self.metrics.items())[:MOST_METRICS_SHOWN]
        parts = [f"{name}={'None' if v is None else format(v, '.4g')}" for name, v in shown]
        parts += ["…"] if len(self.metrics) > len(shown) else []
        outcomes = "".join(f"; {finding.id}: {finding.outcome}" for finding in self.claims)
        return (
            f"<Result of {self.experiment}: {', '.join(parts) or 'no metrics'}{outcomes}; "
            f"tables {', '.join(self.tables)}>"
        )

    def __str__(self) -> str:
        return repr(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as dictionaries, lists, strings and numbers."""
        return self.model_dump()

    def to_json(self) -> str:
        """The result as strict JSON."""
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Open a result that `to_json` wrote."""
        try:
            return cls.model_validate_json(text)
        except ValueError:
            raise InputError("This is not a Paperplay result of schema 1.") from None


class TypedResult(Protocol[Metrics_co, Tables_co]):
    """A `Result` as a tab reads it: through the types that the engine's `outputs.py` declares."""

    @property
    def experiment(self) -> str: ...
    @property
    def settings(self) -> Mapping[str, Any]: ...
    @property
    def metrics(self) -> Metrics_co: ...
    @property
    def tables(self) -> Tables_co: ...
    @property
    def claim(self) -> Claim | None: ...
    @property
    def claims(self) -> list[Finding]: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def provenance(self) -> Provenance: ...


class Progress(_Immutable):
    """A report from a running experiment, with its partial result if it has one."""

    message: str
    fraction: float | None = None
    partial: Outcome[Any, Any] | None = None


T = TypeVar("T")
Steps = Generator[Progress, None, T]
"""Work that reports as it goes. Each report is also a chance to stop it."""


def finish(steps: Generator[Any, None, T], watch: Callable[[Any], None] = lambda _: None) -> T:
    """Run a generator to its end, showing `watch` what it yields, and return its value."""
    while True:
        try:
            watch(next(steps))
        except StopIteration as end:
            value: T = end.value
            return value


def stage(steps: Steps[T], start: float, end: float, label: str = "") -> Steps[T]:
    """Run `steps` as one stage of a job, scaling its progress to lie from `start` to `end`."""
    try:
        while True:
            report = next(steps)
            yield Progress(
                message=label or report.message,
                fraction=start + (end - start) * (report.fraction or 0.0),
            )
    except StopIteration as done:
        value: T = done.value
        return value
    finally:
        steps.close()
