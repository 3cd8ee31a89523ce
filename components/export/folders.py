"""Filling a folder that is to be published: a Space, or a site."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote

PACKAGES = ("assets", "backend", "components", "paperplay")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or "a file could not be copied"
        raise InputError(f"The folder {quote(folder)} cannot be written: {reason}.") from None


def require_empty(folder: Path) -> None:
    """Make a folder. One that exists may hold hidden files, such as a clone's, but nothing else."""
    if any(folder.resolve().is_relative_to(config.ROOT / name) for name in PACKAGES):
        raise InputError(f"{quote(folder)} is inside Paperplay's own code. Name another folder.")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"The folder {quote(folder)} is not empty. Name a new one.")


def put(folder: Path, name: str, content: bytes) -> int:
    """Write one file, and return its size."""
    with writing(folder):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return (folder / name).write_bytes(content)


def licence() -> str:
    """Paperplay's licence, from a checkout or an install."""
    if (config.ROOT / "app.py").exists():
        return (config.ROOT / "LICENSE").read_text("utf-8")
    return metadata.distribution("paperplay").read_text("licenses/LICENSE") or ""
