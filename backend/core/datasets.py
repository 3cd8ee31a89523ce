"""Real public data sets, read from the folder that the operator names."""

import json
from pathlib import Path
from typing import Any

from backend.core import config
from backend.core.errors import UnavailableError


def path(relative: str) -> Path:
    """A file or folder of real data."""
    folder = config.data_dir()
    if folder is None or not (folder / relative).exists():
        state = "is not set" if folder is None else "does not hold it"
        raise UnavailableError(
            f"This run needs the real data {relative}, and PAPERPLAY_DATA_DIR {state}. "
            "docs/data.md says where the data comes from. The quick size needs none."
        )
    return folder / relative


def lines(relative: str) -> list[dict[str, Any]]:
    """The objects of a JSON Lines file of real data."""
    try:
        with path(relative).open(encoding="utf-8-sig") as file:
            return [json.loads(line) for line in file if line.strip()]
    except ValueError as error:
        raise UnavailableError(f"The data file {relative} is damaged ({error}).") from None


def fingerprint(relative: str) -> list[tuple[str, int, int]]:
    """Names, sizes and times of change of the data's files. Empty if it is missing."""
    folder = config.data_dir()
    if folder is None:
        return []
    target = folder / relative
    files = sorted(file for file in (target, *target.rglob("*")) if file.is_file())
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
