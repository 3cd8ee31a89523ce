"""Rebuilds the assets: `python -m backend.engines.compressm.train [layers|times|tuning]`.

`layers`, the default, writes the templates, and the full model's layer at every tenth of its
training on the digits. `times` needs a quiet machine. It and `tuning` are for the claim check.
"""

import argparse

import numpy as np
import pandas as pd
import torch
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits

from backend.core.data import labelled
from backend.core.stats import grid_search, pairing
from backend.engines.compressm import scoring, step_times, systems
from backend.engines.compressm.findings import FULL, SELECTIVE, SHRUNK, SMALL
from backend.engines.compressm.method import DiagonalSystem
from backend.engines.compressm.network import as_pairs
from backend.engines.compressm.spec import (
    PAPER,
    RATE,
    SNAPSHOTS,
    TUNING,
    CompressmClaimSettings,
    CompressmTrainSettings,
)
from backend.engines.compressm.trainer import LEARNING_RATES, LruTrainer

RATES = (0.0025, 0.005, 0.01, 0.02, 0.04, 0.08)
TIMED_STATES, TIMED_ROUNDS = [1, 4, 8, 12, 16, 24, 32, 40, 48, 56, 64], 9


def record_layers() -> None:
    """Train the full model, and save snapshots of its layer, with complex numbers as pairs."""
    settings = CompressmTrainSettings()
    trainer = LruTrainer(labelled.digits(), settings.states, LEARNING_RATES[FULL], settings.seed)
    snapshots = [trainer.system]
    while trainer.steps_done < settings.steps:
        trainer.step(remaining=1 - trainer.steps_done / settings.steps)
        if trainer.steps_done % (settings.steps // SNAPSHOTS) == 0:
            snapshots.append(trainer.system)
    arrays = {
        "poles": np.array([system.poles for system in snapshots]),
        "b": np.array([system.b for system in snapshots]),
        "c": np.array([system.c for system in snapshots]),
    }
    pairs = {name: as_pairs(values).astype(np.float32) for name, values in arrays.items()}
    save_file(pairs, PAPER.assets / "layers.safetensors")


def write_templates() -> None:
    """Write a string with twelve ever fainter overtones, and noisy sine waves of three speeds."""
    tones = np.arange(1, 13).repeat(2)
    poles = (1 - 0.02 * tones) * np.exp(0.22j * tones * np.tile([1, -1], 12))
    string = DiagonalSystem(poles, (1 / tones + 0j)[:, None], (1 / tones + 0j)[None])
    (PAPER.assets / "template.npz").write_bytes(systems.to_npz(string))
    rng, speeds = pairing.stream(0, "template"), np.arange(90) % 3
    waves = np.sin(np.outer(0.4 + 0.4 * speeds, np.arange(24)) + rng.uniform(0, 7, (90, 1)))
    table = pd.DataFrame(rng.normal(waves, 0.3).round(2)).add_prefix("t")
    table.insert(0, "label", np.array(["slow", "middling", "fast"])[speeds])
    table.to_csv(PAPER.assets / "template.csv", index=False, lineterminator="\n")


def record_times() -> None:
    """Time every size on one core, in several rounds, and keep the medians."""
    rounds = [
        [
            [step_times.of_step(n, stepwise, 9) for stepwise in (True, False)]
            + [step_times.of_reduction(n, 3)]
            for n in TIMED_STATES
        ]
        for _ in range(TIMED_ROUNDS)
    ]
    stepwise, convolution, reduction = np.median(rounds, 0).round(3).T.tolist()
    times = step_times.StepTimes(
        states=TIMED_STATES, stepwise=stepwise, convolution=convolution, reduction=reduction
    )
    step_times.FILE.write_bytes(times.model_dump_json().encode() + b"\n")


def tune() -> None:
    """Tune CompreSSM first, since the small model has the size at which it ends."""
    scorer = scoring.SizeScorer(CompressmClaimSettings(size="full").length, rates={})
    design = scoring.on_digits([1, 2, 3], tuning=True)
    for names in ((SHRUNK,), (SHRUNK, SMALL, FULL)):
        labels = [*names, *(SELECTIVE[name] for name in names)]
        grids = {label: {RATE: RATES} for label in labels}
        tuning, _ = grid_search.tune(scorer.measures, grids, design, TUNING)
        scorer.rates = {label: tuning.options(label)[RATE] for label in labels}


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.compressm.train")
    jobs = {"layers": (record_layers, write_templates), "times": (record_times,), "tuning": (tune,)}
    parser.add_argument("what", choices=jobs, nargs="?", default="layers")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for job in jobs[parser.parse_args().what]:
            job()
