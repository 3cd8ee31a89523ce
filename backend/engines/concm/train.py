"""Rebuilds the assets: `python -m backend.engines.concm.train WORDNET`.

WORDNET is the folder of WordNet 3.0's `data.noun`. `PAPERPLAY_DATA_DIR` must hold the CIFAR-100
part.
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
from backend.engines.concm import creatures, teaching, wordnet, worlds
from backend.engines.concm.course import Base
from backend.engines.concm.spec import CIFAR, PAPER

PICTURES = 50


def record_creatures() -> None:
    """Their features, and a template with two of them."""
    rng, kinds = (
        pairing.stream(0, "creatures"),
        dict(zip(creatures.NAMES, creatures.KINDS, strict=True)),
    )
    pictures = [[creatures.picture(kind, rng) for _ in range(PICTURES)] for kind in kinds.values()]
    save_file(
        finish(worlds.arrays(pictures, kinds, creatures.BASE)),
        PAPER.assets / "creatures.safetensors",
    )
    folders = {"flyer": ("ball", "wings", "legs"), "roller": ("box", "wheels", "stripes")}
    with zipfile.ZipFile(PAPER.assets / "template.zip", "w") as archive:
        for seed, (folder, kind) in enumerate(folders.items()):
            for i, picture in enumerate(teaching.example(kind, seed)[:4], 1):
                picture.save(file := io.BytesIO(), "PNG")
                archive.writestr(zipfile.ZipInfo(f"{folder}/{i}.png"), file.getvalue())


def train_cifar(folder: Path) -> None:
    """The classes' parts, and the base stage that a user's photos are added to."""
    parts = wordnet.parts(folder, datasets.path(f"{CIFAR}/classes.txt").read_text("utf-8").split())
    lines = (f"{json.dumps(name)}: {json.dumps(own)}" for name, own in parts.items())
    (PAPER.assets / "parts.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    base = Base(finish(worlds.cifar()), 0)
    weights = base.memory.state_dict() | base.matched.state_dict()
    save_file({key: one.half() for key, one in weights.items()}, PAPER.assets / "cifar.safetensors")


if __name__ == "__main__":
    record_creatures()
    train_cifar(Path(sys.argv[1]))
