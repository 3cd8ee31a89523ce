"""A small classifier and its noisy labels. Every optimiser gets the same start and batches."""

import functools
import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from backend.core.contract import stopping
from backend.core.data.labelled import ClassificationTask, Rows
from backend.core.models.seeding import seeded
from backend.core.stats import pairing
from backend.engines.align_sam.optimiser import AlignSAM
from backend.engines.align_sam.spec import ALIGN, SAM, SGD, AlignSamTrainSettings

HIDDEN_UNITS = 256
MAIN_BATCH = 128
LEARNING_RATE = 0.1
LABEL_SMOOTHING = 0.1


def with_label_noise(
    task: ClassificationTask, settings: AlignSamTrainSettings
) -> tuple[Rows, Tensor]:
    """Return the training rows with some labels changed to another class, and a mask of those."""
    rng = pairing.stream(settings.seed, "noise")
    classes, available = len(task.classes), len(task.train.y)
    chosen = rng.permutation(available)[: max(round(settings.share * available), 2)]
    mislabelled = torch.from_numpy(np.arange(len(chosen)) < round(settings.noise * len(chosen)))
    shifts = torch.from_numpy(rng.integers(1, classes, len(chosen)))
    labels = (task.train.y[chosen] + torch.where(mislabelled, shifts, 0)) % classes
    return Rows(task.train.x[chosen], labels), mislabelled


def network(task: ClassificationTask, seed: int) -> nn.Sequential:
    """Build an untrained network with one hidden layer."""
    with seeded(seed):
        hidden = nn.Linear(task.train.x.shape[1], HIDDEN_UNITS)
        output = nn.Linear(HIDDEN_UNITS, len(task.classes))
    return nn.Sequential(hidden, nn.ReLU(), output)


def loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy against the paper's target: 0.9 on the label, the rest on the other classes."""
    classes = logits.shape[1]
    return cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING * classes / (classes - 1))


def train(
    name: str, model: nn.Module, rows: Rows, settings: AlignSamTrainSettings
) -> Iterator[None]:
    """Train with the named optimiser, and yield after each update.

    The base optimiser is always SGD with momentum and a cosine schedule.
    """
    base = torch.optim.SGD(model.parameters(), LEARNING_RATE, 0.9, weight_decay=5e-4, fused=True)
    weight = {ALIGN: settings.weight, SAM: 1}.get(name, 2)
    sam = AlignSAM(model, base, settings.rho, weight, settings.memory, settings.adaptive)
    count = len(rows.y)
    main_batches = pairing.batches(count, MAIN_BATCH, settings.seed)
    auxiliary_batches = pairing.batches(count, settings.auxiliary, settings.seed, "second batches")

    def batch_loss(x: Tensor, y: Tensor) -> Tensor:
        return loss(model(x), y)

    def next_loss(batches: Iterator[NDArray[np.intp]]) -> functools.partial[Tensor]:
        indices = torch.from_numpy(next(batches))
        return functools.partial(batch_loss, rows.x[indices], rows.y[indices])

    for step in range(settings.updates):
        stopping.check()
        cosine = math.cos(math.pi * step / settings.updates)
        base.param_groups[0]["lr"] = LEARNING_RATE * (1 + cosine) / 2
        main = next_loss(main_batches)
        if name == SGD:
            base.zero_grad()
            main().backward()
            base.step()
        else:
            sam.step(main, next_loss(auxiliary_batches) if name == ALIGN else None)
        yield
