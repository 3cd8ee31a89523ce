"""Training: a masked autoencoder per signal, then alignment. It stays on the CPU, being tiny."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn.functional import normalize

from backend.core.results import Progress, Steps
from backend.engines.emg import method
from backend.engines.emg.networks import PATCHES, Bridge, Contrastive, Decoder, Encoder, PoseSpace

BATCH, LEARNING_RATE = 64, 2e-3


@dataclass(frozen=True)
class Pretrained:
    """Both encoders after masked autoencoding, with the training pairs that they came from."""

    encoder: Encoder
    space: PoseSpace
    emg: Tensor
    pose: Tensor
    targets: Tensor


def _optimise(
    parameters: Iterable[nn.Parameter], loss: Callable[[Tensor], Tensor], size: int, steps: int
) -> Iterator[float]:
    """Minimise `loss(rows)` over random batches, yielding it at each step."""
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 10, 1 - step / steps)
    )
    for _ in range(steps):
        value = loss(torch.randperm(size)[:BATCH])
        optimiser.zero_grad()
        torch.autograd.backward(value)
        optimiser.step()
        schedule.step()
        yield value.item()


def _autoencode(patches: Tensor, steps: int, name: str) -> Steps[Encoder]:
    encoder, decoder = Encoder(patches.shape[2]), Decoder(patches.shape[2])

    def loss(rows: Tensor) -> Tensor:
        hidden = method.hide(len(rows), PATCHES)
        return method.masked_error(decoder(encoder(patches[rows], hidden)), patches[rows], hidden)

    weights = [*encoder.parameters(), *decoder.parameters()]
    for step, _ in enumerate(_optimise(weights, loss, len(patches), steps)):
        if step % 10 == 0:
            yield Progress(message=f"Pre-training the {name} encoder")
    return encoder


def pretrain(emg: Tensor, pose: Tensor, steps: int) -> Steps[Pretrained]:
    """Stage one, on training windows only. The pose encoder comes back frozen."""
    space = PoseSpace((yield from _autoencode(pose, max(steps // 2, 1), "pose")))
    encoder = yield from _autoencode(emg, max(steps // 4, 1), "EMG")
    space.centre = space.encoder(pose)[:, 0].mean(0)
    return Pretrained(encoder, space, emg, pose, space(pose))


def _jitter(emg: Tensor) -> Tensor:
    """Vary the effort and each electrode's gain, which in log units are shifts (ours)."""
    windows, channels = len(emg), emg.shape[2] // 2
    shift = 0.3 * torch.randn(windows, 1, 1) + 0.3 * torch.randn(windows, 1, channels)
    return emg + shift.repeat(1, 1, 2)


def embridge(start: Pretrained, steps: int) -> tuple[Bridge, Iterator[float]]:
    """Stage two: L = InfoNCE + CASCLe + MPRL. The model learns as the iterator is consumed."""
    pose_encoder = start.space.encoder
    model = Bridge(copy.deepcopy(start.encoder), pose_encoder)
    count = min(method.COMMUNITIES, len(start.targets.unique(dim=0)))
    centres = KMeans(count, n_init=1, random_state=0).fit(start.targets.numpy()).cluster_centers_
    affinities = method.affinities(start.targets, torch.from_numpy(centres))

    def loss(rows: Tensor) -> Tensor:
        queries, poses = model(_jitter(start.emg[rows])), start.targets[rows]
        logits = method.similarities(method.best_query(normalize(queries, dim=-1), poses), poses)
        hidden = method.hide(len(rows), PATCHES)
        guess = model.reconstruct(queries, pose_encoder, start.pose[rows], hidden)
        return (
            method.info_nce(logits)
            + method.cascle(logits, method.soft_targets(affinities[rows]))
            + method.masked_error(guess, start.pose[rows], hidden)
        )

    return model, _optimise(model.parameters(), loss, len(start.emg), steps)


def cpep(start: Pretrained, steps: int) -> tuple[Contrastive, Iterator[float]]:
    """The baseline: InfoNCE in both directions, from the same start and on the same schedule."""
    model = Contrastive(copy.deepcopy(start.encoder))

    def loss(rows: Tensor) -> Tensor:
        logits = method.similarities(model.embed(_jitter(start.emg[rows])), start.targets[rows])
        return (method.info_nce(logits) + method.info_nce(logits.T)) / 2

    return model, _optimise(model.parameters(), loss, len(start.emg), steps)
