"""Opening an exported result again: its settings go to the controls, and its view shows it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from backend.core import catalog
from backend.core.contract.errors import InputError
from backend.core.contract.results import Result


@dataclass(frozen=True)
class Reopened:
    """What the controls need to show for a saved result.

    A setting that the result lacks, or that is not offered here, has its default in `values`.
    `lost` names those of the second kind, and `file` the file that the result was made from.
    """

    tab: str
    experiment: str
    values: dict[str, Any]
    lost: list[str]
    file: str | None

    @classmethod
    def of(cls, result: Result) -> Self:
        """Read them off a result."""
        paper, experiment = catalog.find(result.experiment)
        defaults = {name: paper.defaults[name] for name in experiment.settings.model_fields}
        saved, usable = [name for name in defaults if name in result.settings], {}
        for name in saved:
            with suppress(InputError):
                usable[name] = experiment.settings.parse_one(name, result.settings[name])
        files = (s.name for s in result.provenance.data if s.is_file and experiment.input)
        lost = [name for name in saved if name not in usable]
        return cls(paper.id, experiment.name, defaults | usable, lost, next(files, None))
