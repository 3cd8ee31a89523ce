"""Scoring embeddings: by zero-shot retrieval, and by a linear probe."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from backend.engines.emg import method
from backend.engines.emg.features import Scale, Study, rows
from backend.engines.emg.networks import Bridge
from backend.engines.emg.recording import Array, Labels, Mask
from backend.engines.emg.windows import Windows


@dataclass(frozen=True)
class Answers:
    """The true and the predicted gesture of some test windows."""

    true: Labels
    predicted: Labels

    @property
    def accuracy(self) -> float:
        """Balanced accuracy: the mean of each gesture's recall."""
        recalls = [(self.predicted[self.true == g] == g).mean() for g in np.unique(self.true)]
        return float(np.mean(recalls))

    def of(self, gestures: Labels) -> "Answers":
        """The answers to these gestures alone."""
        kept = np.isin(self.true, gestures)
        return Answers(self.true[kept], self.predicted[kept])


Scored = dict[str, Answers]
"""Answers for each of `Windows.groups`."""


def accuracies(cut: Windows, scored: Scored) -> dict[str, float]:
    """Seen gestures among the seen, unseen among the unseen, and unseen among all."""
    return {
        "seen": scored["seen"].accuracy,
        "unseen": scored["unseen"].accuracy,
        "unseen_among_all": scored["all"].of(cut.gesture[cut.unseen]).accuracy,
    }


def chance(cut: Windows) -> dict[str, float]:
    """What guessing would score."""
    seen, unseen, both = (1 / len(set(cut.gesture[group])) for group in cut.groups.values())
    return {"seen": seen, "unseen": unseen, "unseen_among_all": both}


def retrieve(cut: Windows, emg: Tensor, poses: Tensor) -> Scored:
    """Match each group's test windows against the poses of its training repetitions.

    `emg` embeds the test windows alone, and `poses` the others alone: a test pose is never read.
    """

    def among(group: Mask) -> Answers:
        labels = torch.from_numpy(cut.gesture[group & ~cut.test])
        votes = method.votes(rows(emg, group[cut.test]), rows(poses, group[~cut.test]), labels)
        return Answers(cut.gesture[group & cut.test], votes.argmax(1).numpy())

    return {name: among(group) for name, group in cut.groups.items()}


def zero_shot(study: Study, model: Bridge) -> Scored:
    """A model's answers when it is given example poses, and no labelled EMG."""
    poses = model.embed_poses(study.gallery, study.pairs.pose)
    return retrieve(study.cut, model.embed(rows(study.emg, study.cut.test)), poses)


def supervised(cut: Windows, features: Array, lda: bool = False) -> Scored:
    """A linear classifier for each group, fitted to labelled EMG of its training repetitions."""

    def among(group: Mask) -> Answers:
        known, asked = group & ~cut.test, group & cut.test
        x = Scale.fit(features[known])(features)
        classifier = (
            LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-4)  # flat channels need a little
            if lda
            else LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000)
        )
        predicted = classifier.fit(x[known], cut.gesture[known]).predict(x[asked])
        return Answers(cut.gesture[asked], predicted)

    return {name: among(group) for name, group in cut.groups.items()}


@torch.no_grad()
def probe(study: Study, model: Bridge) -> Scored:
    """The paper's linear probe: one layer on the mean of the frozen model's queries."""
    return supervised(study.cut, model(study.emg).mean(1).double().numpy())
