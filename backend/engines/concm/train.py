"""Rebuild the assets: `python -m backend.engines.concm.train WORDNET`, or `… tuning`.

WORDNET is the folder of WordNet 3.0's `data.noun`. `tuning` tunes the claim check's methods.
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
from backend.core.models import hub
from backend.core.stats import grid_search, pairing
from backend.core.stats.grid_search import SearchGrid
from backend.engines.concm import comparison, creatures, feature_sets, findings, wordnet
from backend.engines.concm.comparison import BASE_WEIGHT, BONUS, RATE
from backend.engines.concm.incremental import BaseStageModels
from backend.engines.concm.spec import CIFAR, PAPER, TUNING

PICTURES = 50  # of each creature
WEIGHTS = (0, 0.1, 0.4, 1.6, 6.4)
MATCHING: SearchGrid = {RATE: (3e-5, 1e-4, 3e-4, 1e-3, 3e-3), BASE_WEIGHT: WEIGHTS}
FIXING: SearchGrid = {RATE: (1e-4, 3e-4, 1e-3, 3e-3, 1e-2), BASE_WEIGHT: WEIGHTS}
GRIDS: dict[str, SearchGrid] = {
    **dict.fromkeys((findings.CONCM, findings.MATCHED), MATCHING),
    **dict.fromkeys((findings.FIXED, findings.CALIBRATED), FIXING),
    findings.FAVOURED: {BONUS: [i / 100 for i in range(25)]},
}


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


def tune() -> None:
    """Tune every method on both encoders' features, on training pictures alone."""
    dinov2, resnet = (
        finish(feature_sets.cifar_features(encoder)).for_tuning()
        for encoder in (hub.DINOV2, hub.RESNET50)
    )
    grids = GRIDS | {findings.ON_RESNET[name]: grid for name, grid in GRIDS.items()}
    scorer = comparison.IncrementalComparison(dinov2, resnet).accuracies
    grid_search.tune(scorer, grids | {findings.PLAIN: {}}, comparison.on_pictures([1, 2]), TUNING)


if __name__ == "__main__":
    if sys.argv[1] == "tuning":
        tune()
    else:
        record_creatures()
        train_cifar(Path(sys.argv[1]))
