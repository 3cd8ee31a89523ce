"""One window through a model that ships already trained, on the simulated person."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from backend.core.results import Outcome, Progress, Steps, records
from backend.core.settings import Upload
from backend.engines.emg import evaluation, method, simulator, windows
from backend.engines.emg.networks import Bridge, Encoder, PoseSpace
from backend.engines.emg.recording import Array
from backend.engines.emg.spec import FOLDS, GESTURES, PAPER, Explore

PERSON = 0


def weights_path(fold: int) -> Path:
    """Where the model that never saw this fold's gestures is kept."""
    return PAPER.assets / f"simulated-fold-{fold}.safetensors"


@dataclass(frozen=True)
class _Ready:
    cut: windows.Windows
    model: Bridge
    envelope: Array  # of the test windows
    gallery: Tensor  # the other windows' poses, embedded


@functools.cache
def _ready(fold: int) -> _Ready:
    cut = windows.split(simulator.simulate(PERSON), FOLDS[fold])
    pose = cut.pose_patches()
    space = PoseSpace(Encoder(pose.shape[2]))
    model = Bridge(Encoder(2 * simulator.ELECTRODES), space.encoder).requires_grad_(False)
    nn.ModuleDict({"bridge": model, "space": space}).load_state_dict(load_file(weights_path(fold)))
    return _Ready(cut, model, cut.envelope()[cut.test], space(pose[~cut.test]))


def run(settings: Explore, upload: Upload | None) -> Steps[Outcome]:
    """Retrieve poses for one window, with the model for which its gesture is unseen."""
    yield Progress(message="Listening to the muscles")
    fold = next(i for i, held_out in enumerate(FOLDS) if settings.gesture in held_out)
    ready = _ready(fold)
    cut = ready.cut
    hiss = np.random.default_rng(settings.seed).standard_normal(ready.envelope.shape)
    envelope = np.abs(ready.envelope + settings.noise * hiss)
    embedded = ready.model.embed(cut.emg_patches(envelope))
    own = np.flatnonzero(cut.gesture[cut.test] == settings.gesture)
    now = int(own[round(settings.moment * (len(own) - 1))])

    group = cut.unseen if settings.gallery == "unseen" else np.ones_like(cut.unseen)
    offered = group & ~cut.test
    gallery, labels = ready.gallery[group[~cut.test]], torch.from_numpy(cut.gesture[offered])
    votes = method.votes(embedded[[now]], gallery, labels)[0]
    predicted = int(votes.argmax())
    nearest = int((gallery @ embedded[now]).masked_fill(labels != predicted, -2).argmax())
    answers = evaluation.classify(cut, embedded, ready.gallery, group)
    unseen = cut.unseen[cut.test & group]

    def hand(start: int) -> dict[str, float]:
        return simulator.joint_angles(cut.recording.pose[start : start + windows.LENGTH].mean(0))

    candidates = labels.unique().tolist()
    return Outcome(
        metrics={
            "predicted": predicted,
            "accuracy": evaluation.Answers(
                answers.true[unseen], answers.predicted[unseen]
            ).accuracy,
            "chance": 1 / len(candidates),
        },
        tables={
            "votes": records(
                gesture=candidates,
                name=[GESTURES[g] for g in candidates],
                unseen=[g in FOLDS[fold] for g in candidates],
                votes=votes[candidates].floor().int(),
            ),
            "hands": [
                {"hand": "true"} | hand(cut.starts[cut.test][now]),
                {"hand": "retrieved"} | hand(cut.starts[offered][nearest]),
            ],
            "signal": records(
                **{f"e{i}": row.round(3) for i, row in enumerate(envelope[now].T, 1)}
            ),
        },
        data=[simulator.SOURCE],
    )
