"""Rebuilds the recorded layer and the templates: `python -m backend.engines.compressm.train`.

The layer is that of the full model, at every tenth of its training on the digits.
"""

import numpy as np
import pandas as pd
from safetensors.numpy import save_file

from backend.core.data import labelled
from backend.core.stats import pairing
from backend.engines.compressm import systems
from backend.engines.compressm.method import System
from backend.engines.compressm.spec import FULL, PAPER, SNAPSHOTS, Train
from backend.engines.compressm.training import RATES, Run


def record_layers() -> None:
    """Complex numbers are stored as pairs."""
    usual = Train()
    run = Run(labelled.digits(), usual.states, RATES[FULL], usual.seed)
    layers = [run.network.layer.system]
    while run.done < usual.steps:
        run.step(1 - run.done / usual.steps)
        layers += [run.network.layer.system] * (run.done % (usual.steps // SNAPSHOTS) == 0)
    parts = dict(zip(System._fields, map(np.array, zip(*layers, strict=True)), strict=True))
    pairs = {name: np.stack([p.real, p.imag], -1).astype(np.float32) for name, p in parts.items()}
    save_file(pairs, PAPER.assets / "layers.safetensors")


def write_templates() -> None:
    """A string with twelve ever fainter overtones, and noisy waves of three speeds."""
    tones = np.arange(1, 13).repeat(2)
    poles = (1 - 0.02 * tones) * np.exp(0.22j * tones * np.tile([1, -1], 12))
    string = System(poles, (1 / tones + 0j)[:, None], (1 / tones + 0j)[None])
    (PAPER.assets / "template.npz").write_bytes(systems.to_npz(string))
    rng, speeds = pairing.stream(0, "template"), np.arange(90) % 3
    waves = np.sin(np.outer(0.4 + 0.4 * speeds, np.arange(24)) + rng.uniform(0, 7, (90, 1)))
    table = pd.DataFrame(rng.normal(waves, 0.3).round(2)).add_prefix("t")
    table.insert(0, "label", np.array(["slow", "middling", "fast"])[speeds])
    table.to_csv(PAPER.assets / "template.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    record_layers()
    write_templates()
