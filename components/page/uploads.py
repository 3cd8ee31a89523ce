"""Finding the file that a visitor uploaded."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload

KEPT_SECONDS = 3600


def locate(sent: Any) -> Path | None:
    """The path behind Gradio's description of a file. It comes from the visitor, so is checked."""
    if sent is None:
        return None
    named = sent.get("path") if isinstance(sent, dict) else None
    if isinstance(named, str) and "\0" not in named:
        path, folder = Path(named), Path(get_upload_folder())
        # Compared before resolving too: on Windows, resolving a network path contacts its host.
        inside = path.is_relative_to(folder) or path.is_relative_to(folder.resolve())
        if inside and path.resolve().is_relative_to(folder.resolve()) and path.is_file():
            return path
    raise InputError(
        "The input is not an uploaded file, or it has expired (uploads last an hour). "
        "Upload it again; with gradio_client, wrap its path in handle_file()."
    )


def gather(sent: Any, most: config.Limit | None) -> Path | Upload | None:
    """Locate a visitor's upload. Up to `most` files become one zip that keeps their order."""
    if not (most and isinstance(sent, list)):
        return locate(sent)
    most.check(len(sent), f"An upload of {len(sent):,} files")
    if len(paths := list(filter(None, map(locate, sent)))) < 2:
        return next(iter(paths), None)
    config.UPLOAD_MB.check(sum(path.stat().st_size for path in paths) / 1e6, "The upload")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for i, path in enumerate(paths, 1):
            archive.writestr(zipfile.ZipInfo(f"{i}. {path.name}"), path.read_bytes())
    return Upload(f"{len(paths)} files", packed.getvalue())


def place(field: gr.File, name: str, content: bytes) -> str | None:
    """Keep content as if the visitor had uploaded it to `field`, so that it expires alike."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        return field.move_resource_to_block_cache(path)
