"""Scoring embeddings: by zero-shot retrieval, and by a linear probe."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from backend.engines.emg import method
from backend.engines.emg.features import FeatureScaler, WindowFeatures, select_rows
from backend.engines.emg.networks import EmbridgeModel
from backend.engines.emg.outputs import EmgAccuracies, GestureGroup
from backend.engines.emg.protocol import WindowSplit
from backend.engines.emg.recording import Array, Labels, Mask


@dataclass(frozen=True)
class GesturePredictions:
    """The true and the predicted gesture of some test windows."""

    true: Labels
    predicted: Labels

    @property
    def accuracy(self) -> float:
        """The balanced accuracy, which is the mean of each gesture's recall."""
        recalls = [(self.predicted[self.true == g] == g).mean() for g in np.unique(self.true)]
        return float(np.mean(recalls))

    def restricted_to(self, gestures: Labels) -> "GesturePredictions":
        """Keep the windows whose true gesture is one of `gestures`."""
        selected = np.isin(self.true, gestures)
        return GesturePredictions(self.true[selected], self.predicted[selected])


GroupPredictions = dict[GestureGroup, GesturePredictions]
"""A method's predictions within each of `WindowSplit.groups`."""


def accuracies(split: WindowSplit, predictions: GroupPredictions) -> EmgAccuracies:
    """Score seen gestures among the seen, unseen among the unseen, and unseen among all."""
    return {
        "seen": predictions["seen"].accuracy,
        "unseen": predictions["unseen"].accuracy,
        "unseen_among_all": predictions["all"].restricted_to(split.gesture[split.unseen]).accuracy,
    }


def chance(split: WindowSplit) -> EmgAccuracies:
    """Give the accuracies of random guessing."""
    return {
        "seen": 1 / len(set(split.gesture[~split.unseen])),
        "unseen": 1 / len(set(split.gesture[split.unseen])),
        "unseen_among_all": 1 / len(set(split.gesture)),
    }


def retrieve(split: WindowSplit, emg: Tensor, poses: Tensor) -> GroupPredictions:
    """Match each group's test windows against the poses of its training repetitions.

    `emg` embeds only the test windows, and `poses` only the others: a test pose is never read.
    """

    def within(group: Mask) -> GesturePredictions:
        predicted = method.classify(
            select_rows(emg, group[split.test]),
            select_rows(poses, group[~split.test]),
            torch.from_numpy(split.gesture[group & ~split.test]),
        )
        return GesturePredictions(split.gesture[group & split.test], predicted.numpy())

    return {name: within(group) for name, group in split.groups.items()}


def zero_shot(features: WindowFeatures, model: EmbridgeModel) -> GroupPredictions:
    """Classify the test windows with a model that is given example poses, and no labelled EMG."""
    poses = method.embed_poses(model, features.gallery, features.pairs.pose)
    emg = method.embed_emg(model, select_rows(features.emg, features.split.test))
    return retrieve(features.split, emg, poses)


def supervised(split: WindowSplit, features: Array, lda: bool = False) -> GroupPredictions:
    """Fit a linear classifier for each group to labelled EMG of its training repetitions."""

    def within(group: Mask) -> GesturePredictions:
        train, test = group & ~split.test, group & split.test
        scaled = FeatureScaler.fit(features[train])(features)
        if lda:
            # Without a little shrinkage, a flat channel would make the covariance singular.
            classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-4)
        else:
            classifier = LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000)
        classifier.fit(scaled[train], split.gesture[train])
        return GesturePredictions(split.gesture[test], classifier.predict(scaled[test]))

    return {name: within(group) for name, group in split.groups.items()}


@torch.no_grad()
def linear_probe(features: WindowFeatures, model: EmbridgeModel) -> GroupPredictions:
    """Run the paper's linear probe: one layer on the mean of the frozen model's queries."""
    return supervised(features.split, model(features.emg).mean(1).double().numpy())
