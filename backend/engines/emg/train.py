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
from backend.engines.emg import method, simulator, simulator_fit, sources, weights
from backend.engines.emg.baselines import CPEP
from backend.engines.emg.features import EmgPosePairs, WindowFeatures
from backend.engines.emg.method import EMBRIDGE, EmbridgeParts
from backend.engines.emg.networks import EmbridgeModel
from backend.engines.emg.protocol import split_recording
from backend.engines.emg.recording import EmgRecording
from backend.engines.emg.spec import (
    FOLDS,
    PAPER,
    SHOWN_PERSON,
    SIMULATED_PERSON,
    STEPS,
    TUNING_PEOPLE,
)

STEPS_ACROSS_PEOPLE = 1000


def _training_pairs(recording: EmgRecording, unseen: tuple[int, ...]) -> EmgPosePairs:
    return WindowFeatures.of(split_recording(recording, unseen)).pairs


def _align(model: EmbridgeModel, pairs: EmgPosePairs, parts: EmbridgeParts, steps: int) -> None:
    last_losses = deque(method.align(model, pairs, parts, steps, seed=0), maxlen=20)
    loss = np.mean(last_losses)
    print(f"{steps} steps on {len(pairs.emg):,} windows: loss {loss:.3f}", flush=True)


def _write_simulator(people: Sequence[EmgRecording]) -> None:
    fitted = vars(simulator_fit.fit(people))
    lines = (f'"{name}": {json.dumps(np.round(x, 3).tolist())}' for name, x in fitted.items())
    simulator.FITTED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _write_template() -> None:
    recording = simulator.SimulatedForearm(SIMULATED_PERSON).record(repetitions=3)
    variables = {
        "emg": (recording.emg * 256).round().astype(np.float32) / 256,
        "glove": recording.pose.astype(np.int16),
        "restimulus": recording.gesture.astype(np.uint8),
        "rerepetition": recording.repetition.astype(np.uint8),
    }
    savemat(PAPER.assets / "template.mat", variables, do_compression=True, oned_as="column")


def train_across_people(people: Sequence[EmgRecording], unseen: tuple[int, ...]) -> None:
    """Train and save EMBridge and CPEP on these people, with a fold of gestures left out."""
    per_person = [_training_pairs(person, unseen) for person in people]
    pairs = EmgPosePairs(
        emg=torch.cat([person.emg for person in per_person]),
        pose=torch.cat([person.pose for person in per_person]),
    )
    encoders = finish(method.pretrain_encoders(pairs, STEPS_ACROSS_PEOPLE, seed=0))
    for name, parts in (("embridge", EMBRIDGE), ("cpep", CPEP)):
        model = method.build_model(encoders, parts, seed=0)
        _align(model, pairs, parts, STEPS_ACROSS_PEOPLE)
        weights.save(model, name, unseen, f"NinaPro DB1, people {TUNING_PEOPLE}")


def main() -> None:
    """Fit the simulator, write the upload template, and train four models for each fold."""
    torch.set_num_threads(1)
    people = [finish(sources.read_ninapro(number)) for number in TUNING_PEOPLE]
    _write_simulator(people)
    _write_template()
    shown = {
        "simulated": simulator.SimulatedForearm(SIMULATED_PERSON).record(),
        "ninapro": finish(sources.read_ninapro(SHOWN_PERSON)),
    }
    for unseen in FOLDS:
        train_across_people(people, unseen)
        for name, recording in shown.items():
            model = weights.load("embridge", unseen)
            _align(model, _training_pairs(recording, unseen), EMBRIDGE, STEPS)
            weights.save(model, name, unseen, f"embridge, adapted to: {recording.source.name}")


if __name__ == "__main__":
    main()
