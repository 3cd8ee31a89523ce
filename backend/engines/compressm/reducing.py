"""The instant view: one cut, and its error beside what the theorem allows."""

import functools

import numpy as np

from backend.core.contract.results import Outcome, Record, Source, Steps, records
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.compressm import method, systems
from backend.engines.compressm.method import Array, System
from backend.engines.compressm.spec import Reduce

SIZES, HALVINGS, WAVES, ECHO = 8, 5, 96, 64
OURS = Source(name="A layer that we trained on digits", kind="real", credit="recorded")


def error(full: System, cut: System) -> float:
    """The worst gain of their difference. Its peaks are narrow, and lie at the poles' angles."""
    evenly = np.linspace(-np.pi, np.pi, WAVES, endpoint=False)
    angles = np.concatenate([evenly, np.angle(full.poles), np.angle(cut.poles)])
    apart = method.response(full, angles) - method.response(cut, angles)
    return float(np.sqrt(np.linalg.eigvalsh(apart @ apart.conj().mT).max()))


def echo(system: System) -> Array:
    """The first output, step by step, after one pulse at the first input."""
    powers = system.poles ** np.arange(ECHO)[:, None]
    return np.asarray((powers @ (system.c[0] * system.b[:, 0])).real)


def _cut(system: System, sigma: Array, states: int, keep: str, seed: int) -> tuple[System, Record]:
    cut = method.reduce(system, states, keep, pairing.stream(seed, "states"))
    lower, upper = method.bounds(sigma, states)
    return cut, {"states": states, "error": error(system, cut), "lower": lower, "upper": upper}


def _rung(cut: System, sigma: Array) -> Record:
    """`tolerance` is one that keeps so many states."""
    states = len(cut.poles)
    tolerance = (sigma[states:].sum() + sigma[states - 1] / 2) / sigma.sum()
    return {"states": states, "tolerance": tolerance, "echo": echo(cut)}


def _others(system: System, keep: str, seed: int) -> tuple[list[Record], list[Record]]:
    """The errors at evenly spaced sizes, and the echoes at half the size, a quarter, and so on."""
    sigma = method.balance(system)[0]
    even = np.unique(np.linspace(1, len(sigma) - 1, SIZES).round().astype(int))
    halved = {max(len(sigma) >> halvings, 1) for halvings in range(1, HALVINGS + 1)}
    cuts = (method.reduce(system, n, keep, pairing.stream(seed, "states")) for n in halved)
    return [_cut(system, sigma, n, keep, seed)[1] for n in even], [_rung(c, sigma) for c in cuts]


@functools.lru_cache(64)
def _recorded_others(percent: int, keep: str, seed: int) -> tuple[list[Record], list[Record]]:
    return _others(systems.recorded(percent), keep, seed)


def _with(rows: list[Record], own: Record) -> list[Record]:
    return [row for _, row in sorted({r["states"]: r for r in (*rows, own)}.items())]


def run(settings: Reduce, upload: Upload | None) -> Steps[Outcome]:
    """Cut to the size that the tolerance gives, and to several others for comparison."""
    yield from ()
    system = systems.uploaded(upload) if upload else systems.recorded(settings.trained)
    sigma, way = (
        method.balance(system)[0],
        (settings.keep, settings.seed * (settings.keep == "random")),
    )
    cut, found = _cut(system, sigma, states := method.rank(sigma, settings.tolerance), *way)
    sweep, ladder = _others(system, *way) if upload else _recorded_others(settings.trained, *way)
    places, poles = np.arange(len(sigma)), np.concatenate([system.poles, cut.poles])
    kept = {"largest": places < states, "smallest": places[::-1] < states}
    whole = error(system, System(system.poles[:0], system.b[:0], system.c[:, :0]))
    return Outcome(
        metrics=found | {"full_states": len(sigma), "relative_error": found["error"] / whole},
        tables={
            "values": records(
                rank=places + 1, sigma=sigma, kept=kept.get(settings.keep, [None] * len(sigma))
            ),
            "poles": records(
                real=poles.real, imaginary=poles.imag, cut=np.arange(len(poles)) >= len(sigma)
            ),
            "errors": _with(sweep, found),
            "echo": records(step=range(ECHO), full=echo(system), cut=echo(cut)),
            "ladder": _with(ladder, _rung(cut, sigma) | {"states": states}),
            "files": [file_row("the cut system", "reduced.npz", systems.to_npz(cut))],
        },
        data=[upload.source if upload else OURS],
    )
