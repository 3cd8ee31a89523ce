"""A validated request to run an experiment, as plain data."""

import base64
import hashlib
import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.errors import InputError, LimitError, quote
from backend.core.contract.needs import Checkpoint, Needs
from backend.core.contract.paper import Experiment, Lane, Paper
from backend.core.contract.results import Outcome, Provenance, Result
from backend.core.contract.settings import (
    ClaimSettings,
    Control,
    Saved,
    Settings,
    TableSettings,
    Upload,
)
from backend.core.data import datasets
from backend.core.data.manifest import DataSet
from backend.core.data.reading import frames, screening
from backend.core.data.reading.text import decode
from backend.core.models import hub

QUICK_SECONDS = 5  # a quick job that expects to take longer moves to the long lane
published: set[str] = set()  # the texts, and the files' digests, of the lessons that are served
_screened: deque[tuple[Any, ...]] = deque(maxlen=256)  # each change of a control resends one


@dataclass(frozen=True)
class Job:
    """An experiment with its settings and input."""

    paper: Paper
    experiment: Experiment
    settings: Settings
    upload: Upload | None = None

    def __hash__(self) -> int:
        return hash((self.experiment.name, self.settings, self.digest))

    @classmethod
    def create(
        cls,
        name: str,
        values: Mapping[str, Any],
        file: Any = None,
        trusted: bool = True,
    ) -> Self:
        """Check a request from outside. `as_upload` says what the `file` may be."""
        paper, experiment = catalog.find(name)
        if trusted:
            values = {
                n: _resolve_saved(paper.controls.get(n), value) for n, value in values.items()
            }
        if file is not None:
            if experiment.input is None:
                raise InputError(f"{name} takes no input file.")
            fields = experiment.settings.model_fields
            values = {n: v for n, v in experiment.input.neutral.items() if n in fields} | {**values}
        settings = experiment.settings.parse(values, trusted)
        for setting in settings.file_only() if file is None else ():
            if getattr(settings, setting) != paper.defaults[setting]:
                raise InputError(
                    f"{paper.controls[setting].label} ({setting}) applies only to a file of your "
                    f"own. Without one, {name} runs as it was registered."
                )
        job = cls(paper, experiment, settings, as_upload(file))
        job._screen()
        return job

    def _screen(self) -> None:
        """Refuse a file that is past a limit, before it is queued."""
        if not (self.upload and (wanted := self.experiment.input)):
            return
        reading = self.settings.model_dump(include=set(TableSettings.model_fields) - {"seed"})
        limits = [limit.value for limit in config.LIMITS]
        seen = (self.experiment.name, self.upload.name, self.digest, *reading.values(), *limits)
        if seen in _screened:
            return
        try:
            screening.screen(self.upload, self.settings, wanted.limits)
            if wanted.screen:
                self.paper.function(wanted.screen)(self.upload, self.settings)
        except LimitError:
            raise
        except InputError:
            pass  # the experiment's reader sees the whole file, and gives the better message
        _screened.append(seen)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the job's file, or nothing if it has none."""
        return hashlib.sha256(self.upload.content).hexdigest() if self.upload else ""

    @property
    def module(self) -> str:
        """Where in its engine the job is computed."""
        is_claim = isinstance(self.settings, ClaimSettings)
        return "own_data" if is_claim and self.upload else self.experiment.module

    @cached_property
    def needs(self) -> Needs:
        """The time, models and data that the job will use."""
        return self.settings.needs(self.upload)

    @property
    def lane(self) -> Lane:
        """The lane that the job runs in."""
        too_slow = self.experiment.lane == "quick" and self.needs.seconds > QUICK_SECONDS
        return "long" if too_slow else self.experiment.lane

    @property
    def private(self) -> bool:
        """Whether the job holds a file or text that is in no preset or served lesson."""
        texts = (
            getattr(self.settings, name) for name in self.paper.user_texts(dict(self.settings))
        )
        return not published.issuperset(texts) or bool(self.upload and self.digest not in published)

    @property
    def missing_models(self) -> list[Checkpoint]:
        """The models that the job would have to download."""
        return [model for model in self.needs.models if hub.local_folder(model) is None]

    @property
    def missing_data(self) -> list[DataSet]:
        """The data sets that the job lacks, and does not fetch unless it is told to."""
        return [one for one in datasets.missing(self.needs.data) if not one.automatic]

    def result(
        self, outcome: Outcome[Any, Any], seconds: float = 0, bfloat16: bool = False
    ) -> Result:
        """Turn a whole or partial outcome into a result, with its settings and provenance."""
        models = [
            {
                "name": model.name,
                "revision": hub.revision(model),
                "dtype": "bfloat16" if bfloat16 and model.allows_bfloat16 else "float32",
            }
            for model in self.needs.models
        ]
        return Result(
            experiment=self.experiment.name,
            settings=self.settings.model_dump(),
            metrics=outcome.metrics,
            tables=outcome.tables,
            claim=outcome.claim,
            claims=outcome.claims,
            notes=outcome.notes,
            provenance=Provenance(
                models=models, data=outcome.data, seconds=seconds, version=config.VERSION
            ),
        )

    def to_message(self) -> dict[str, Any]:
        """The job as JSON values."""
        upload = self.upload and [self.upload.name, base64.b64encode(self.upload.content).decode()]
        return {
            "engine": self.paper.engine,
            "experiment": self.experiment.name,
            "settings": self.settings.model_dump(),
            "upload": upload,
        }

    @classmethod
    def within(cls, experiment: Experiment, values: Mapping[str, Any]) -> Self:
        """The job, with no file, that a view runs when its tab's controls have these values."""
        own = experiment.settings.model_fields.keys() - experiment.settings.file_only()
        return cls.create(experiment.name, {n: v for n, v in values.items() if n in own})

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> Self:
        """The job that `to_message` described."""
        paper = catalog.load(message["engine"])
        experiment = paper.experiment(message["experiment"].partition(".")[2])
        sent = message["upload"]
        upload = Upload(sent[0], base64.b64decode(sent[1])) if sent else None
        # The settings are valid already. Parsed again, text that spells a list would become one.
        settings = experiment.settings.model_construct(**message["settings"])
        return cls(paper, experiment, settings, upload)


def _resolve_saved(control: Control | None, value: Any) -> Any:
    """A setting's value, or the contents of the saved file that it names."""
    if not (isinstance(control, Saved) and isinstance(value, str | os.PathLike)):
        return value
    text = control.prepare(os.fspath(value))
    return text if text[:1] in ("", "{") else saved_text(Path(text))


def saved_text(path: Path) -> str:
    """The contents of a JSON file that a run saved."""
    return decode(read_upload(path))[0]


def as_upload(given: Any) -> Upload | None:
    """Read a path, or write a DataFrame. An `Upload`, or None, stays as it is."""
    if given is None or isinstance(given, Upload):
        return given
    if frames.is_frame(given):
        return frames.as_upload(given)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"input must be a path or a DataFrame, not {type(given).__name__}.")
    return read_upload(Path(given))


def read_upload(path: Path) -> Upload:
    """Read a user's file, if it is within the size limit."""
    try:
        with path.open("rb") as file:
            content = file.read(config.UPLOAD_MB.value * 1_000_000 + 1)
    except OSError as error:
        reason = "it is a folder" if path.is_dir() else (error.strerror or "").lower()
        raise InputError(f"The file {quote(path.name)} cannot be read: {reason}.") from None
    config.UPLOAD_MB.check(len(content) / 1e6, f"The file {quote(path.name)}")
    if not content.strip():
        raise InputError(f"The file {quote(path.name)} is empty.")
    return Upload(path.name, content)
