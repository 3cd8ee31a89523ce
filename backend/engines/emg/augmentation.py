"""Data augmentation for the alignment. It is our addition, and the baseline CPEP gets it too."""

import torch
from torch import Tensor

from backend.engines.emg.features import EMG_FEATURES

# The standard deviations of the three kinds of noise. The features are z-scores.
EFFORT_NOISE, GAIN_NOISE, FEATURE_NOISE = 0.1, 0.05, 0.2


def augment(
    emg: Tensor, pose: Tensor, pose_embedding: Tensor, rng: torch.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Apply mixup to a batch of pairs and their pose embeddings, and add noise to the EMG.

    Each pair moves towards or away from another, which makes up gestures between and beyond the
    seen ones. The noise varies the overall effort, each electrode's gain, and every feature.
    """
    count, _, features = emg.shape
    channels = features // EMG_FEATURES
    mixup_weight = torch.rand(count, 1, 1, generator=rng) - 0.5

    def mixup(batch: Tensor) -> Tensor:
        return batch.lerp(batch.roll(1, 0), mixup_weight)

    emg = mixup(emg)
    effort = EFFORT_NOISE * torch.randn(count, 1, 1, generator=rng)
    gain = GAIN_NOISE * torch.randn(count, 1, channels, generator=rng)
    emg[..., : 2 * channels] += (effort + gain).repeat(1, 1, 2)  # the two features of amplitude
    emg = emg + FEATURE_NOISE * torch.randn(count, 1, features, generator=rng)
    return emg, mixup(pose), mixup(pose_embedding[:, None])[:, 0]
