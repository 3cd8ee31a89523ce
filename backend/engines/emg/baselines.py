"""What EMBridge is compared with: CPEP, which is its predecessor, ridge regression and LDA."""

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.nn.functional import normalize

from backend.engines.emg import evaluation, method
from backend.engines.emg.evaluation import GroupPredictions
from backend.engines.emg.features import FLOOR, FeatureScaler, WindowFeatures, typical_amplitude
from backend.engines.emg.protocol import WindowSplit
from backend.engines.emg.recording import Array

RIDGE_PENALTY = 100


def symmetric_info_nce(logits: Tensor) -> Tensor:
    """The loss of CPEP: each window should find its own pose, and each pose its own window."""
    return (method.info_nce(logits) + method.info_nce(logits.T)) / 2


CPEP = method.EmbridgeParts(
    qformer=False, mprl=False, cascle=False, contrastive_loss=symmetric_info_nce
)


def classic_features(split: WindowSplit) -> Array:
    """Compute the four time-domain features per channel that EMG classifiers use, as z-scores."""
    emg = split.windows(split.recording.emg) / typical_amplitude(split)
    slopes = np.diff(emg, axis=1)
    centred = emg - emg.mean(1, keepdims=True)
    features = np.concatenate(
        [
            np.log(emg.mean(1) + FLOOR),  # mean absolute value
            np.log(np.abs(slopes).sum(1) + FLOOR),  # waveform length
            (centred[:, 1:] * centred[:, :-1] < 0).sum(1),  # crossings of the mean
            (slopes[:, 1:] * slopes[:, :-1] < 0).sum(1),  # slope sign changes
        ],
        axis=1,
    )
    return FeatureScaler.fit(features[split.train])(features)


def _regress_and_retrieve(split: WindowSplit, emg: Array, gallery: Array) -> GroupPredictions:
    regression = Ridge(alpha=RIDGE_PENALTY).fit(emg[split.train], gallery[split.train[~split.test]])
    predicted_poses = regression.predict(emg[split.test]).reshape(-1, gallery.shape[1])
    return evaluation.retrieve(
        split, normalize(torch.from_numpy(predicted_poses)), normalize(torch.from_numpy(gallery))
    )


def ridge(split: WindowSplit) -> GroupPredictions:
    """Regress the mean pose on the classic features, then retrieve poses as the networks do."""
    poses = split.windows(split.recording.pose, ~split.test).mean(1)
    scaler = FeatureScaler.fit(poses[split.train[~split.test]])
    return _regress_and_retrieve(split, classic_features(split), scaler(poses))


def matched_ridge(features: WindowFeatures) -> GroupPredictions:
    """Run ridge regression on the networks' input features, to show how much the networks add."""
    emg = features.emg.mean(1).double().numpy()
    gallery = features.gallery.mean(1).double().numpy()
    return _regress_and_retrieve(features.split, emg, gallery)


def lda(split: WindowSplit) -> GroupPredictions:
    """Run linear discriminant analysis, with labelled EMG of every gesture, unseen or not."""
    return evaluation.supervised(split, classic_features(split), lda=True)
