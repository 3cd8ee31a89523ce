"""Build this engine's assets: `python -m backend.engines.emg.train`.

It reads NinaPro DB1 from PAPERPLAY_DATA_DIR, or else downloads it.
"""

import json
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from scipy.io import savemat

from backend.core.contract.results import finish
from backend.engines.emg import fitting, simulator, sources, training, weights, windows
from backend.engines.emg.explore import SIMULATED_PERSON
from backend.engines.emg.features import Pairs, Study
from backend.engines.emg.networks import Bridge
from backend.engines.emg.recording import Recording
from backend.engines.emg.spec import FOLDS, PAPER, SHOWN_PERSON, STEPS, TUNING_PEOPLE

ACROSS_PEOPLE = 1000  # steps


def _align(model: Bridge, pairs: Pairs, parts: training.Parts, steps: int) -> None:
    last = deque(training.align(model, pairs, parts, steps, seed=0), maxlen=20)
    print(f"{steps} steps on {len(pairs.emg):,} windows: loss {np.mean(last):.3f}", flush=True)


def _simulator(people: Sequence[Recording]) -> None:
    fitted = vars(fitting.fit(people))
    lines = (f'"{name}": {json.dumps(np.round(x, 3).tolist())}' for name, x in fitted.items())
    simulator.FITTED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    small = simulator.Forearm(SIMULATED_PERSON).record(repetitions=3)
    variables = {
        "emg": (small.emg * 256).round().astype(np.float32) / 256,
        "glove": small.pose.astype(np.int16),
        "restimulus": small.gesture.astype(np.uint8),
        "rerepetition": small.repetition.astype(np.uint8),
    }
    savemat(PAPER.assets / "template.mat", variables, do_compression=True, oned_as="column")


def across(people: Sequence[Recording], unseen: tuple[int, ...]) -> None:
    """Train and save EMBridge and CPEP on these people, with a fold of gestures left out."""
    each = [Study.of(windows.split(person, unseen)).pairs for person in people]
    pairs = Pairs(torch.cat([own.emg for own in each]), torch.cat([own.pose for own in each]))
    encoders = finish(training.pretrain(pairs, ACROSS_PEOPLE, seed=0))
    for name, parts in (("embridge", training.EMBRIDGE), ("cpep", training.CPEP)):
        model = training.assemble(encoders, parts, seed=0)
        _align(model, pairs, parts, ACROSS_PEOPLE)
        weights.save(model, name, unseen, f"NinaPro DB1, people {TUNING_PEOPLE}")


def main() -> None:
    """Fit the simulator, write the upload template, and train four models for each fold."""
    torch.set_num_threads(1)
    people = [finish(sources.ninapro(number)) for number in TUNING_PEOPLE]
    _simulator(people)
    shown = {
        "simulated": simulator.Forearm(SIMULATED_PERSON).record(),
        "ninapro": finish(sources.ninapro(SHOWN_PERSON)),
    }
    for unseen in FOLDS:
        across(people, unseen)
        for name, recording in shown.items():
            model = weights.load("embridge", unseen)
            _align(
                model, Study.of(windows.split(recording, unseen)).pairs, training.EMBRIDGE, STEPS
            )
            weights.save(model, name, unseen, f"embridge, adapted to: {recording.source.name}")


if __name__ == "__main__":
    main()
