"""Reading the safetensors files that we ship with NumPy alone, since a browser has no other way.

A file is the length of a JSON header, that header, and then the tensors' bytes. Users' files go
through the safetensors library, which checks them.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KINDS = {"F": "f", "I": "i", "U": "u"}


def read(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """A file's tensors and its metadata."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    metadata, tensors = header.pop("__metadata__", {}), {}
    for name, entry in header.items():
        kind, (first, last) = entry["dtype"], entry["data_offsets"]
        dtype = "?" if kind == "BOOL" else f"<{_KINDS[kind[0]]}{int(kind[1:]) // 8}"
        flat = np.frombuffer(content[start + first : start + last], dtype)
        tensors[name] = flat.reshape(entry["shape"]).copy()
    return tensors, metadata


def tensors(path: Path) -> dict[str, NDArray[Any]]:
    """A file's tensors."""
    return read(path)[0]
