"""Paperplay's experiments, without the page. `docs/api.md` lists what is public."""

import os
from typing import Any

from backend.core.errors import InputError, PaperplayError
from backend.core.results import Result

__all__ = ["InputError", "PaperplayError", "Result", "run"]


def run(
    name: str,
    /,
    *,
    input: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Run an experiment in this process, on the file `input` if one is given.

    >>> run("moe.latency", gamma=1.5, devices=32).metrics["speed_up"] > 1
    True

    Raises `InputError` for bad settings or input, and `PaperplayError` for a missing model.
    """
    from backend.core import execution
    from backend.core.jobs import Job
    from backend.core.results import finish

    return finish(execution.run(Job.create(name, settings, input)))
