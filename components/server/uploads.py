"""Finding the file that a visitor uploaded."""

import io
import zipfile
from pathlib import Path
from typing import Any

from backend.core.contract import config
from backend.core.contract.settings import Upload
from components.page.calls import ExpiredError
from components.server import upload_folder


def locate(sent: Any) -> Path | None:
    """The path behind Gradio's description of a file. It comes from the visitor, so is checked."""
    if sent is None:
        return None
    named = sent.get("path") if isinstance(sent, dict) else None
    if isinstance(named, str) and "\0" not in named:
        path, kept = Path(named), upload_folder.current()
        # Compared before resolving too: on Windows, resolving a network path contacts its host.
        inside = path.is_relative_to(kept) or path.is_relative_to(kept.resolve())
        if inside and path.resolve().is_relative_to(kept.resolve()) and path.is_file():
            return path
    raise ExpiredError(
        "The input is not an uploaded file, or it has expired (uploads last an hour). "
        "Upload it again; with gradio_client, wrap its path in handle_file()."
    )


def gather(sent: list[Any], most: config.Limit | None) -> Path | Upload | None:
    """Locate a visitor's upload. Up to `most` files become one zip that keeps their order."""
    if not most:
        return locate(next(iter(sent), None))
    most.check(len(sent), f"An upload of {len(sent):,} files")
    if len(paths := list(filter(None, map(locate, sent)))) < 2:
        return next(iter(paths), None)
    config.UPLOAD_MB.check(sum(path.stat().st_size for path in paths) / 1e6, "The upload")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for i, path in enumerate(paths, 1):
            archive.writestr(zipfile.ZipInfo(f"{i}. {path.name}"), path.read_bytes())
    return Upload(f"{len(paths)} files", packed.getvalue())
