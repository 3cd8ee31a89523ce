"""Opening an exported result again: its settings go to the controls, and its view shows it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backend.core import catalog
from backend.core.contract.errors import InputError
from backend.core.contract.results import Result
from backend.core.runtime.jobs import saved_text


@dataclass
class Reopened:
    """A visitor's opened result. Its view shows it in place of a run until a control moves."""

    result: Result | None = None
    values: dict[str, Any] = field(default_factory=dict)
    shown: bool = False

    def open(self, path: Path) -> str:
        """Read a result, and return its tab. A setting not offered here gets its default."""
        result = Result.from_json(saved_text(path))
        paper, experiment = catalog.find(result.experiment)
        values = {name: paper.defaults[name] for name in experiment.settings.model_fields}
        for name in values.keys() & result.settings.keys():
            with suppress(InputError):
                values[name] = experiment.settings.parse_one(name, result.settings[name])
        self.result, self.values, self.shown = result, values, False
        return paper.id

    def instead_of(
        self, experiment: str, values: Mapping[str, Any], pressed: bool
    ) -> Result | None:
        """Return the opened result if this request has its settings, which may arrive late."""
        if not self.result or self.result.experiment != experiment:
            return None
        if values == self.values and not pressed:
            self.shown = True
            return self.result
        if self.shown or pressed:
            self.result = None
        return None
