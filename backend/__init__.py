"""Paperplay's experiments, without the page. `docs/api.md` lists what is public."""

import os
from typing import TYPE_CHECKING, Any

from backend.core.contract.errors import InputError, PaperplayError
from backend.core.contract.results import Result

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["InputError", "PaperplayError", "Result", "run"]


def run(
    name: str,
    /,
    *,
    input: "str | os.PathLike[str] | DataFrame | None" = None,
    **settings: Any,
) -> Result:
    """Run an experiment in this process, on a file or a DataFrame if `input` is one.

    >>> run("moe.latency", gamma=1.5, devices=32).metrics["speed_up"] > 1
    True

    Raises `InputError` for bad settings or input, and `PaperplayError` for a missing model.
    """
    from backend.core.contract.results import finish
    from backend.core.runtime import execution
    from backend.core.runtime.jobs import Job

    return finish(execution.run(Job.create(name, settings, input)))
