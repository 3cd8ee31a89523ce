"""Rebuilds the recorded layer and the templates: `python -m backend.engines.compressm.train`.

The layer is that of the full model, at every tenth of its training on the digits.
"""

import numpy as np
import pandas as pd
from safetensors.numpy import save_file

from backend.core.data import labelled
from backend.core.stats import pairing
from backend.engines.compressm import systems
from backend.engines.compressm.method import DiagonalSystem
from backend.engines.compressm.network import as_pairs
from backend.engines.compressm.spec import FULL, PAPER, SNAPSHOTS, CompressmTrainSettings
from backend.engines.compressm.trainer import LEARNING_RATES, LruTrainer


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


if __name__ == "__main__":
    record_layers()
    write_templates()
