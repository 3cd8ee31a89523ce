"""Build this engine's assets from the simulator: `python -m backend.engines.emg.train`."""

import numpy as np
import torch
from safetensors.torch import save_file
from scipy.io import savemat
from torch import nn

from backend.core.results import finish
from backend.engines.emg import explore, simulator, training, windows
from backend.engines.emg.spec import FOLDS, PAPER

STEPS = 600


def main() -> None:
    """Write one model for each fold of unseen gestures, and the upload template."""
    torch.set_num_threads(1)
    for fold, unseen in enumerate(FOLDS):
        torch.manual_seed(fold)
        cut = windows.split(simulator.simulate(explore.PERSON), unseen)
        emg, pose = cut.emg_patches()[cut.train], cut.pose_patches()[cut.train]
        start = finish(training.pretrain(emg, pose, STEPS))
        model, losses = training.embridge(start, STEPS)
        print(f"Fold {fold}: final loss {list(losses)[-1]:.3f}")
        weights = nn.ModuleDict({"bridge": model, "space": start.space}).state_dict()
        save_file(weights, explore.weights_path(fold), {"data": "simulated", "unseen": str(unseen)})
    small = simulator.simulate(explore.PERSON, repetitions=3)
    variables = {
        "emg": (small.emg * 64).round().astype(np.float32) / 64,
        "glove": small.pose.astype(np.uint8),
        "restimulus": small.gesture.astype(np.uint8),
        "rerepetition": small.repetition.astype(np.uint8),
    }
    savemat(PAPER.assets / "template.mat", variables, do_compression=True, oned_as="column")


if __name__ == "__main__":
    main()
