"""Keeps loaded models warm within a memory budget, dropping the least recently used first."""

import ctypes
import gc
import sys
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import torch

from backend.core import config, hub
from backend.core.errors import InputError, UnavailableError, quote
from backend.core.results import Progress, Steps

T = TypeVar("T")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_loaded: OrderedDict[tuple[str, str, object], tuple[Any, float]] = OrderedDict()


def device() -> torch.device:
    """The device that the operator named, or the best one present."""
    name = config.device_name()
    if name == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(
            f"PAPERPLAY_DEVICE is {quote(name)}, which torch cannot use here. "
            "Unset it, or set it to cpu."
        ) from None


def load(model: hub.Model, build: Callable[[Path], T]) -> Steps[T]:
    """Return `build(folder)` for the model, from memory if it was built before.

    What is returned is shared with later jobs: leave no adapter, hook or mode on it.
    """
    folder = yield from hub.fetch(model)
    key = (model.name, hub.revision(model), build)
    if key not in _loaded:
        yield Progress(message=f"Loading {model.name}")
        device()
        _keep_freed_memory()
        # Checkpoints are often stored at half precision, and we compute in float32.
        size = model.memory_mb or sum(f.stat().st_size for f in folder.rglob("*.safetensors")) / 5e5
        _make_room(size)
        try:
            _loaded[key] = (build(folder), size)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise UnavailableError(
                f"The model {model.name} could not be loaded ({reason}). If its download was "
                "damaged, remove it from the Hugging Face cache and try again."
            ) from error
    _loaded.move_to_end(key)
    return cast("T", _loaded[key][0])


def _make_room(size: float) -> None:
    """Evict before loading, so that the old and the new model are never in memory together."""
    while _loaded and size + sum(mb for _, mb in _loaded.values()) > config.MODEL_MB.value:
        _loaded.popitem(last=False)
        release_memory()


def _keep_freed_memory() -> None:
    """Have glibc reuse a network's temporary buffers, instead of paging each one in afresh."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
            ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def release_memory() -> None:
    """Hand freed memory back to the system, which glibc and CUDA do not do by themselves."""
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has no malloc_trim
            ctypes.CDLL(None).malloc_trim(0)
