"""Training: a masked autoencoder per signal, then alignment. It stays on the CPU, being tiny.

Every draw comes from the run's seed, so methods that share a seed see the same batches.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from backend.core.contract.results import Progress, Steps
from backend.core.models.seeding import seeded
from backend.engines.emg import method
from backend.engines.emg.features import EMG_FEATURES, PATCHES, Pairs
from backend.engines.emg.networks import Bridge, Decoder, Encoder, QFormer

BATCH, WEIGHT_DECAY, WARM_UP = 64, 0.05, 10
AUTOENCODER_RATE, ALIGNMENT_RATE = 1e-3, 3e-3
EFFORT, GAIN, NOISE = 0.1, 0.05, 0.2  # of the augmentation, in standard deviations


@dataclass(frozen=True)
class Parts:
    """Which parts of the method are used. With all of them it is EMBridge."""

    emg_mae: bool = True
    pose_mae: bool = True
    frozen: bool = True
    qformer: bool = True
    infonce: bool = True
    mprl: bool = True  # runs inside the Q-Former, so it goes when that does
    cascle: bool = True
    symmetric: bool = False


EMBRIDGE = Parts()
CPEP = Parts(qformer=False, mprl=False, cascle=False, symmetric=True)


def _optimise(
    weights: Iterable[nn.Parameter], loss: Callable[[], Tensor], steps: int, rate: float
) -> Iterator[float]:
    """Minimise the loss, yielding it after each step."""
    optimiser = torch.optim.AdamW(weights, rate, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / WARM_UP, 1 - step / steps)
        value = loss()
        optimiser.zero_grad()
        torch.autograd.backward(value)
        optimiser.step()
        yield value.item()


def autoencode(patches: Tensor, steps: int, seed: int) -> tuple[Encoder, Iterator[float]]:
    """Stage one, for either signal. The encoder learns as the iterator is consumed."""
    with seeded(seed):
        encoder = Encoder(patches.shape[2])
        decoder = Decoder(encoder)
    draws = torch.Generator().manual_seed(seed)

    def loss() -> Tensor:
        batch = patches[torch.randint(len(patches), (BATCH,), generator=draws)]
        hidden = method.hide(BATCH, PATCHES, draws)
        return method.masked_error(decoder(encoder(batch, hidden)), batch, hidden)

    weights = [*encoder.parameters(), *decoder.parameters()]
    return encoder, _optimise(weights, loss, steps, AUTOENCODER_RATE)


def pretrain(
    pairs: Pairs, steps: int, seed: int, parts: Parts = EMBRIDGE
) -> Steps[tuple[Encoder, Encoder]]:
    """The EMG and the pose encoder, trained in proportion to the `steps` of alignment to come."""
    plan = (("EMG", pairs.emg, parts.emg_mae), ("pose", pairs.pose, parts.pose_mae))
    encoders = []
    for name, patches, wanted in plan:
        encoder, losses = autoencode(patches, max(steps // 8, 1) * wanted, seed)
        for _ in losses:
            yield Progress(message=f"Pre-training the {name} encoder")
        encoders.append(encoder)
    return encoders[0], encoders[1]


def assemble(encoders: tuple[Encoder, Encoder], parts: Parts, seed: int) -> Bridge:
    """A model that is yet to be aligned."""
    with seeded(seed):
        return Bridge(*encoders, parts.qformer)


def _augment(
    emg: Tensor, pose: Tensor, target: Tensor, draws: torch.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Move each pair towards or away from another, which makes up gestures between and beyond
    the seen ones. Then vary the effort, each electrode's gain, and every feature (ours)."""
    count, channels = len(emg), emg.shape[2] // EMG_FEATURES
    share = torch.rand(count, 1, 1, generator=draws) - 0.5
    emg, pose, target = (x.lerp(x.roll(1, 0), share) for x in (emg, pose, target[:, None]))
    shift = EFFORT * torch.randn(count, 1, 1, generator=draws)
    shift = shift + GAIN * torch.randn(count, 1, channels, generator=draws)
    emg[..., : 2 * channels] += shift.repeat(1, 1, 2)  # the two features that measure level
    return emg + NOISE * torch.randn(count, 1, emg.shape[2], generator=draws), pose, target[:, 0]


def align(model: Bridge, pairs: Pairs, parts: Parts, steps: int, seed: int) -> Iterator[float]:
    """Stage two: L = InfoNCE + CASCLe + MPRL. The model learns as the iterator is consumed."""
    model.requires_grad_(True).pose.requires_grad_(not parts.frozen)
    with torch.no_grad():
        targets = model.pose.summary(pairs.pose)
    centre = targets.mean(0)
    centroids = method.communities(normalize(targets - centre, dim=-1)) if parts.cascle else None
    draws, masks = (torch.Generator().manual_seed(seed + i) for i in range(2))

    def loss() -> Tensor:
        rows = torch.randint(len(targets), (BATCH,), generator=draws)
        target = targets[rows] if parts.frozen else model.pose.summary(pairs.pose[rows])
        emg, pose, target = _augment(pairs.emg[rows], pairs.pose[rows], target - centre, draws)
        queries, v = model(emg), normalize(target, dim=-1)
        logits = method.similarities(method.best_query(normalize(queries, dim=-1), v), v)
        terms = []
        if parts.infonce:
            terms.append(
                (method.symmetric_info_nce if parts.symmetric else method.info_nce)(logits)
            )
        if centroids is not None:
            near = method.soft_targets(method.affinities(v, centroids))
            terms.append(method.cascle(logits, near))
        if parts.mprl and isinstance(model.top, QFormer):
            hidden = method.hide(BATCH, PATCHES, masks)
            guess = model.top.reconstruct(queries, model.pose, pose, hidden)
            terms.append(method.masked_error(guess, pose, hidden))
        return torch.stack(terms).sum()

    return _optimise(model.parameters(), loss, steps, ALIGNMENT_RATE)
