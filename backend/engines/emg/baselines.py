"""The linear methods that any network should be held against."""

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch.nn.functional import normalize

from backend.engines.emg import evaluation
from backend.engines.emg.evaluation import Scored
from backend.engines.emg.features import FLOOR, Scale, Study, amplitude
from backend.engines.emg.recording import Array
from backend.engines.emg.windows import Windows

PENALTY = 100


def classic_features(cut: Windows) -> Array:
    """The four numbers per channel that EMG classifiers have long used, as z-scores."""
    emg = cut.cut(cut.recording.emg) / amplitude(cut)
    steps, centred = np.diff(emg, axis=1), emg - emg.mean(1, keepdims=True)
    features = np.concatenate(
        [
            np.log(emg.mean(1) + FLOOR),  # mean absolute value
            np.log(np.abs(steps).sum(1) + FLOOR),  # waveform length
            (centred[:, 1:] * centred[:, :-1] < 0).sum(1),  # crossings of the mean
            (steps[:, 1:] * steps[:, :-1] < 0).sum(1),  # changes of slope
        ],
        axis=1,
    )
    return Scale.fit(features[cut.train])(features)


def _regress(cut: Windows, emg: Array, gallery: Array) -> Scored:
    fitted = Ridge(alpha=PENALTY).fit(emg[cut.train], gallery[cut.train[~cut.test]])
    guess = fitted.predict(emg[cut.test]).reshape(-1, gallery.shape[1])
    return evaluation.retrieve(cut, *(normalize(torch.from_numpy(x)) for x in (guess, gallery)))


def ridge(cut: Windows) -> Scored:
    """Regress the mean pose on the classic features, then retrieve as the networks do."""
    pose = cut.cut(cut.recording.pose, ~cut.test).mean(1)
    return _regress(cut, classic_features(cut), Scale.fit(pose[cut.train[~cut.test]])(pose))


def matched_ridge(study: Study) -> Scored:
    """The same on the networks' own features, which shows how much the networks add."""
    return _regress(study.cut, *(x.mean(1).double().numpy() for x in (study.emg, study.gallery)))


def lda(cut: Windows) -> Scored:
    """Linear discriminant analysis. It is given labelled EMG of every gesture, unseen or not."""
    return evaluation.supervised(cut, classic_features(cut), lda=True)
