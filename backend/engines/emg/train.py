"""Build this engine's assets: `python -m backend.engines.emg.train [weights|tuning]`.

It reads NinaPro DB1 from PAPERPLAY_DATA_DIR, or else downloads it.
"""

import argparse
import json
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from scipy.io import savemat

from backend.core.contract.results import finish
from backend.core.stats import grid_search
from backend.engines.emg import (
    comparison,
    findings,
    method,
    simulator,
    simulator_fit,
    sources,
    weights,
)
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
    STEPS_ACROSS_PEOPLE,
    TUNING,
    TUNING_PEOPLE,
)

# The claim check's tuning trains on seven of the tuning people, and scores the other three.
PILOT = comparison.on_people(seeds=range(len(FOLDS)), people=TUNING_PEOPLE[-3:])
LEARNING_RATES = {"learning rate": (0.0003, 0.001, 0.003, 0.01)}
PENALTIES = {
    findings.RIDGE: {"penalty": (10**5, 10**7, 10**9, 10**11)},  # its score levels off
    findings.MATCHED_RIDGE: {"penalty": (1, 100, 10**3, 10**4)},
}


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
    pairs = EmgPosePairs.pooled([_training_pairs(person, unseen) for person in people])
    steps = method.brief_pretraining(STEPS_ACROSS_PEOPLE)
    encoders = finish(method.pretrain_encoders(pairs, steps, seed=0))
    for name, parts in (("embridge", EMBRIDGE), ("cpep", CPEP)):
        model = method.build_model(encoders, parts, seed=0)
        _align(model, pairs, parts, STEPS_ACROSS_PEOPLE)
        weights.save(model, name, unseen, f"NinaPro DB1, people {TUNING_PEOPLE}")


def train_weights() -> None:
    """Fit the simulator, write the upload template, and train four models for each fold."""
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


def tune() -> None:
    """Give each method of the claim check equal trials, on people who are never reported."""
    grids = dict.fromkeys((findings.EMBRIDGE, findings.CPEP), LEARNING_RATES)
    scorer = comparison.AcrossPeople(real=True, steps=STEPS_ACROSS_PEOPLE)
    grid_search.tune(scorer.accuracies, {**grids, **PENALTIES}, PILOT, TUNING)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.emg.train")
    jobs = {"weights": train_weights, "tuning": tune}
    parser.add_argument("what", choices=jobs, nargs="?", default="weights")
    torch.set_num_threads(1)
    jobs[parser.parse_args().what]()
