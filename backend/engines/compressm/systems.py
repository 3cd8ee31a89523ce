"""Systems to reduce: our layer as it trained, or a user's file."""

import functools
import io
import math
from collections.abc import Sequence

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.settings import Upload
from backend.core.data import tensor_files
from backend.core.data.reading import formats
from backend.engines.compressm.method import Complex, DiagonalSystem, hankel_singular_values
from backend.engines.compressm.spec import MOST_CHANNELS, PAPER

_POLE_NAMES = ("lambda", "λ", "poles", "a")
_STABILITY_LIMIT = 1 - 1e-9


@functools.cache
def recorded(percent: int) -> DiagonalSystem:
    """Load the snapshot of our layer that is nearest to this percentage of its training."""
    arrays = tensor_files.tensors(PAPER.assets / "layers.safetensors")
    snapshot = round(percent / 100 * (len(arrays["poles"]) - 1))
    return DiagonalSystem(
        *(arrays[name][snapshot] @ np.array([1, 1j]) for name in DiagonalSystem._fields)
    )


def to_npz(system: DiagonalSystem) -> bytes:
    """Write a system as a file that `uploaded` can read."""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **{"lambda": system.poles}, B=system.b, C=system.c)
    return file.getvalue()


def _read_arrays(upload: Upload) -> list[Complex]:
    """Read the poles or A, then B and C, from an .npz file, whatever the case of their names."""
    try:
        formats.check_unpacked(upload.content, f"The file {quote(upload.name)}")
        with np.load(io.BytesIO(upload.content), allow_pickle=False) as file:
            names = {name.lower(): name for name in file.files}
            wanted = (next((name for name in _POLE_NAMES if name in names), "lambda"), "b", "c")
            if missing := [name for name in wanted if name not in names]:
                listed = ", ".join(map(quote, file.files[:8])) or "nothing"
                raise InputError(f"The file has no array named {missing[0]}. It holds {listed}.")
            arrays = [file[names[name]] for name in wanted]
        longest = max(max(array.shape, default=1) for array in arrays)
        config.STATES.check(longest, f"A system of {counted(longest, 'state')}")
        return [np.atleast_1d(array).astype(complex) for array in arrays]
    except InputError:
        raise
    except Exception:
        raise InputError(
            f"{quote(upload.name)} is not a NumPy .npz file of numbers. numpy.savez writes one."
        ) from None


def uploaded(upload: Upload) -> DiagonalSystem:
    """Read and check a user's system."""
    return diagonal(_read_arrays(upload), MOST_CHANNELS)


def diagonal(arrays: Sequence[Complex], most_channels: float = math.inf) -> DiagonalSystem:
    """Check a system that is given as its poles or A, then B and C, and make it diagonal.

    With one input B may be a plain vector, and so may C with one output. The poles may be one row
    or one column.
    """
    a, b, c = arrays
    a = a.ravel() if a.ndim == 2 and 1 in a.shape else a
    b = b[:, None] if b.ndim == 1 else b
    c = c[None] if c.ndim == 1 else c
    n = len(a)
    if a.shape not in ((n,), (n, n)) or b.shape[:-1] != (n,) or c.shape[1:] != (n,) or n < 2:
        raise InputError(
            "With n states, two or more, lambda has n numbers (or A is n x n), B is n x inputs and "
            f"C is outputs x n. These are {a.shape}, {b.shape} and {c.shape}."
        )
    if not all(1 <= count <= most_channels for count in (b.shape[1], len(c))):
        raise InputError(
            f"It takes 1 to {most_channels} inputs and outputs, not {b.shape[1]} and {len(c)}."
        )
    if not all((np.abs(array) < 1e30).all() for array in arrays):
        raise InputError("The system holds a NaN, or a number beyond 10³⁰.")
    if a.ndim == 2:
        a, eigenvectors = np.linalg.eig(a)
        if np.linalg.cond(eigenvectors) > 1e6:
            raise InputError("A cannot be made diagonal: some of its poles repeat, or nearly do.")
        b, c = np.linalg.solve(eigenvectors, b), c @ eigenvectors
    if (radius := np.abs(a).max()) >= _STABILITY_LIMIT:
        raise InputError(
            f"The system is not stable: a pole has magnitude {number(radius, 6)}, and all must be "
            "below 1."
        )
    system = DiagonalSystem(a, b, c)
    if not hankel_singular_values(system)[0] > 1e-60:
        raise InputError("No input reaches an output through a state, so there is nothing to keep.")
    return system
