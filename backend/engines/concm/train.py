"""Rebuild the assets: `python -m backend.engines.concm.train WORDNET`.

WORDNET is the folder of WordNet 3.0's `data.noun`.
`PAPERPLAY_DATA_DIR` must hold the CIFAR-100 part.
"""

import io
import json
import sys
import zipfile
from pathlib import Path

from safetensors.torch import save_file

from backend.core.contract.results import finish
from backend.core.data import datasets
from backend.core.stats import pairing
from backend.engines.concm import creatures, feature_sets, wordnet
from backend.engines.concm.incremental import BaseStageModels
from backend.engines.concm.spec import CIFAR, PAPER

PICTURES = 50  # of each creature


def record_creatures() -> None:
    """Write the creatures' features, and a template for uploads with two creatures."""
    rng = pairing.stream(0, "creatures")
    kinds = creatures.CLASSES
    pictures = [[creatures.picture(kind, rng) for _ in range(PICTURES)] for kind in kinds.values()]
    save_file(
        finish(feature_sets.extract(pictures, kinds, creatures.BASE)),
        PAPER.assets / "creatures.safetensors",
    )
    folders = {"flyer": ("ball", "wings", "legs"), "roller": ("box", "wheels", "stripes")}
    with zipfile.ZipFile(PAPER.assets / "template.zip", "w") as archive:
        for seed, (folder, kind) in enumerate(folders.items()):
            for i, picture in enumerate(creatures.example_pictures(kind, seed)[:4], 1):
                picture.save(file := io.BytesIO(), "PNG")
                archive.writestr(zipfile.ZipInfo(f"{folder}/{i}.png"), file.getvalue())


def train_cifar(folder: Path) -> None:
    """Write CIFAR-100's parts, and the base stage that a user's photos are added to."""
    parts = wordnet.parts(folder, datasets.path(f"{CIFAR}/classes.txt").read_text("utf-8").split())
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in parts.items())
    (PAPER.assets / "parts.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    base = BaseStageModels(finish(feature_sets.cifar_features()), seed=0)
    weights = base.memory.state_dict() | base.matched.state_dict()
    save_file(
        {key: weight.half() for key, weight in weights.items()}, PAPER.assets / "cifar.safetensors"
    )


if __name__ == "__main__":
    record_creatures()
    train_cifar(Path(sys.argv[1]))
