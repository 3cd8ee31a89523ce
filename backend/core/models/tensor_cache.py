"""Tensors that are slow to make from public data, kept in the cache folder."""

from collections.abc import Callable
from contextlib import suppress

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from backend.core import files
from backend.core.contract import config
from backend.core.contract.results import Steps


def cached(name: str, work: Callable[[], Steps[dict[str, Tensor]]]) -> Steps[dict[str, Tensor]]:
    """Read the named tensors from the cache folder, or compute them with `work` and store them.

    A damaged file is computed again, and a folder that cannot be written is no error.
    """
    path = config.cache_dir() / f"{name}.safetensors"
    with suppress(OSError, SafetensorError):
        return load(path.read_bytes())
    found = yield from work()
    with suppress(OSError, SafetensorError):
        files.write_whole(path, save(found))
    return found
