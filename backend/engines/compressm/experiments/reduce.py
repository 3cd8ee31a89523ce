"""`compressm.reduce`: reduce one layer, and measure its error beside the theorem's bounds."""

import functools
from typing import TypeVar

import numpy as np

from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.compressm import method, reductions, systems
from backend.engines.compressm.method import Array, DiagonalSystem
from backend.engines.compressm.outputs import (
    CompressmErrorRow,
    CompressmImpulseRow,
    CompressmPoleRow,
    CompressmSigmaRow,
    CompressmSizeRow,
    ReduceOutcome,
)
from backend.engines.compressm.spec import CompressmReduceSettings

ERROR_SIZES = 8  # evenly spaced numbers of states, at which the error is measured
HALVINGS = 5  # of the number of states, at which the impulse response is given
FREQUENCIES = 96
IMPULSE_STEPS = 64
RECORDED_LAYER = Source(name="A layer that we trained on digits", kind="real", credit="recorded")

SizedRow = TypeVar("SizedRow", CompressmErrorRow, CompressmSizeRow)
_OtherSizes = tuple[list[CompressmErrorRow], list[CompressmSizeRow]]


def h_infinity_error(full: DiagonalSystem, reduced: DiagonalSystem) -> float:
    """Estimate ‖G − G_r‖∞. Its peaks are narrow, so the poles' own angles are among those tried."""
    grid = np.linspace(-np.pi, np.pi, FREQUENCIES, endpoint=False)
    angles = np.concatenate([grid, np.angle(full.poles), np.angle(reduced.poles)])
    difference = method.transfer_function(full, angles) - method.transfer_function(reduced, angles)
    return float(np.sqrt(np.linalg.eigvalsh(difference @ difference.conj().mT).max()))


def impulse_response(system: DiagonalSystem) -> list[float]:
    """Give the first output, step by step, after one pulse at the first input."""
    powers = system.poles ** np.arange(IMPULSE_STEPS)[:, None]
    response: list[float] = (powers @ (system.c[0] * system.b[:, 0])).real.tolist()
    return response


def _reduced(system: DiagonalSystem, states: int, keep: str, seed: int) -> DiagonalSystem:
    return reductions.reduce(system, states, keep, pairing.stream(seed, "states"))


def _error_row(
    system: DiagonalSystem, reduced: DiagonalSystem, sigma: Array, states: int
) -> CompressmErrorRow:
    lower, upper = method.error_bounds(sigma, states)
    error = h_infinity_error(system, reduced)
    return {"states": states, "error": error, "lower": lower, "upper": upper}


def _size_row(reduced: DiagonalSystem, sigma: Array) -> CompressmSizeRow:
    states = len(reduced.poles)
    # The middle of the range of tolerances that keep this many states.
    tolerance = (sigma[states:].sum() + sigma[states - 1] / 2) / sigma.sum()
    return {"states": states, "tolerance": float(tolerance), "echo": impulse_response(reduced)}


def _other_sizes(system: DiagonalSystem, keep: str, seed: int) -> _OtherSizes:
    """Give errors at evenly spaced sizes, and impulse responses at a half, a quarter, and so on."""
    sigma = method.hankel_singular_values(system)
    evenly_spaced = np.unique(np.linspace(1, len(sigma) - 1, ERROR_SIZES).round().astype(int))
    fractions = {max(len(sigma) // 2**halvings, 1) for halvings in range(1, HALVINGS + 1)}
    errors = [
        _error_row(system, _reduced(system, states, keep, seed), sigma, states)
        for states in evenly_spaced.tolist()
    ]
    return errors, [_size_row(_reduced(system, states, keep, seed), sigma) for states in fractions]


@functools.lru_cache(64)
def _other_sizes_of_recorded(percent: int, keep: str, seed: int) -> _OtherSizes:
    return _other_sizes(systems.recorded(percent), keep, seed)


def _merged(rows: list[SizedRow], chosen: SizedRow) -> list[SizedRow]:
    """Add the chosen size's row, in place of any other of that size, and sort by size."""
    by_states = {row["states"]: row for row in rows}
    by_states[chosen["states"]] = chosen
    return [by_states[states] for states in sorted(by_states)]


def _sigma_rows(sigma: Array, states: int, keep: str) -> list[CompressmSigmaRow]:
    def is_kept(rank: int) -> bool | None:
        if keep == "random":
            return None
        return rank <= states if keep == "largest" else rank > len(sigma) - states

    return [
        CompressmSigmaRow(rank=rank, sigma=value, kept=is_kept(rank))
        for rank, value in enumerate(sigma.tolist(), 1)
    ]


def _pole_rows(system: DiagonalSystem, cut: bool) -> list[CompressmPoleRow]:
    poles = system.poles.tolist()
    return [CompressmPoleRow(real=pole.real, imaginary=pole.imag, cut=cut) for pole in poles]


def run(settings: CompressmReduceSettings, upload: Upload | None) -> Steps[ReduceOutcome]:
    """Reduce to the size that the tolerance gives, and to several others for comparison."""
    yield from ()
    system = systems.uploaded(upload) if upload else systems.recorded(settings.trained)
    keep = settings.keep
    seed = settings.seed if keep == "random" else 0  # so that the cache serves every seed
    sigma = method.hankel_singular_values(system)
    states = method.rank(sigma, settings.tolerance)
    reduced = _reduced(system, states, keep, seed)
    if upload:
        error_rows, size_rows = _other_sizes(system, keep, seed)
    else:
        error_rows, size_rows = _other_sizes_of_recorded(settings.trained, keep, seed)

    error_row = _error_row(system, reduced, sigma, states)
    size_row = _size_row(reduced, sigma)
    size_row["states"] = states  # the reduction has fewer if some of these have a negligible σ
    no_states = DiagonalSystem(system.poles[:0], system.b[:0], system.c[:, :0])
    largest_gain = h_infinity_error(system, no_states)
    responses = zip(impulse_response(system), size_row["echo"], strict=True)
    return Outcome(
        metrics={
            **error_row,
            "full_states": len(sigma),
            "relative_error": error_row["error"] / largest_gain,
        },
        tables={
            "values": _sigma_rows(sigma, states, keep),
            "poles": _pole_rows(system, cut=False) + _pole_rows(reduced, cut=True),
            "errors": _merged(error_rows, error_row),
            "echo": [
                CompressmImpulseRow(step=step, full=full, cut=cut)
                for step, (full, cut) in enumerate(responses)
            ],
            "ladder": _merged(size_rows, size_row),
            "files": [file_row("the cut system", "reduced.npz", systems.to_npz(reduced))],
        },
        data=[upload.source if upload else RECORDED_LAYER],
    )
