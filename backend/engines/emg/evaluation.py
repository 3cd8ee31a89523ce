"""Zero-shot accuracy, and the ridge regression that any network should be held against."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.nn.functional import normalize

from backend.engines.emg import method
from backend.engines.emg.recording import Labels
from backend.engines.emg.windows import Mask, Windows, standardise


@dataclass(frozen=True)
class Answers:
    """The true and the retrieved gesture of some test windows."""

    true: Labels
    predicted: Labels

    @property
    def accuracy(self) -> float:
        """Balanced accuracy: the mean of each gesture's recall."""
        return float(
            np.mean([(self.predicted[self.true == g] == g).mean() for g in set(self.true)])
        )


def classify(windows: Windows, emg: Tensor, poses: Tensor, group: Mask) -> Answers:
    """Match a group's test windows against the poses of its training repetitions.

    `emg` embeds the test windows alone, and `poses` the others alone: a test pose is never read.
    """
    known, asked = group[~windows.test], group[windows.test]
    labels = torch.from_numpy(windows.gesture[~windows.test][known])
    predicted = method.votes(emg[asked], poses[known], labels).argmax(1).numpy()
    return Answers(windows.gesture[windows.test][asked], predicted)


def zero_shot(windows: Windows, emg: Tensor, poses: Tensor) -> dict[str, Answers]:
    """Seen gestures among the seen, and unseen among the unseen, as the paper scores them."""
    groups = {"seen": ~windows.unseen, "unseen": windows.unseen}
    return {name: classify(windows, emg, poses, group) for name, group in groups.items()}


def ridge(windows: Windows) -> dict[str, Answers]:
    """Regress the mean pose on four classic features per channel, then retrieve in the same way."""
    emg = windows.envelope()
    steps, centred = np.diff(emg, axis=1), emg - emg.mean(1, keepdims=True)
    features = np.concatenate(
        [
            np.log(emg.mean(1) + 0.05),  # mean absolute value
            np.log(np.abs(steps).sum(1) + 0.05),  # waveform length
            (centred[:, 1:] * centred[:, :-1] < 0).sum(1),  # crossings of the mean
            (steps[:, 1:] * steps[:, :-1] < 0).sum(1),  # changes of slope
        ],
        axis=1,
    )
    pose = windows.cut(windows.recording.pose).mean(1)
    x, y = (standardise(values, values[windows.train]) for values in (features, pose))
    guess = Ridge(alpha=100).fit(x[windows.train], y[windows.train]).predict(x[windows.test])
    guess = guess.reshape(len(guess), -1)
    emg_side, pose_side = (
        normalize(torch.from_numpy(v), dim=-1) for v in (guess, y[~windows.test])
    )
    return zero_shot(windows, emg_side, pose_side)
