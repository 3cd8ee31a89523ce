"""Finding the file that a visitor uploaded."""

import tempfile
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from backend.core.errors import InputError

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


def place(field: gr.File, name: str, content: bytes) -> str | None:
    """Keep content as if the visitor had uploaded it to `field`, so that it expires alike."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        return field.move_resource_to_block_cache(path)
