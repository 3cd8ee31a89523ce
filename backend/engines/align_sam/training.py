"""One small network, trained by each method from the same start and on the same batches."""

import functools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from backend.core.contract import stopping
from backend.core.data.labelled import ClassificationTask, Rows
from backend.core.models.seeding import seeded
from backend.core.stats import pairing
from backend.engines.align_sam.optimiser import AlignSAM
from backend.engines.align_sam.spec import ALIGN, SAM, SGD, Train

HIDDEN, BATCH, RATE, SMOOTHING = 256, 128, 0.1, 0.1


def spoiled(task: ClassificationTask, settings: Train) -> tuple[Rows, Tensor]:
    """The training rows with some labels changed to another class, and which those are."""
    rng, classes = pairing.stream(settings.seed, "noise"), len(task.classes)
    kept = rng.permutation(len(task.train.y))[: max(round(settings.share * len(task.train.y)), 2)]
    wrong = torch.from_numpy(np.arange(len(kept)) < round(settings.noise * len(kept)))
    shifts = torch.from_numpy(rng.integers(1, classes, len(kept)))
    return Rows(task.train.x[kept], (task.train.y[kept] + wrong * shifts) % classes), wrong


def network(task: ClassificationTask, seed: int) -> nn.Sequential:
    """One hidden layer."""
    with seeded(seed):
        first, last = nn.Linear(task.train.x.shape[1], HIDDEN), nn.Linear(HIDDEN, len(task.classes))
    return nn.Sequential(first, nn.ReLU(), last)


def loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Against the paper's target: 0.9 on the label, and the rest spread over the other classes."""
    classes = logits.shape[1]
    return cross_entropy(logits, labels, label_smoothing=SMOOTHING * classes / (classes - 1))


def train(name: str, model: nn.Module, rows: Rows, settings: Train) -> Iterator[None]:
    """SGD with momentum and a cosine schedule underlies them all."""
    base = torch.optim.SGD(model.parameters(), RATE, 0.9, weight_decay=5e-4, fused=True)
    weight = settings.weight if name == ALIGN else 1 if name == SAM else 2
    sam = AlignSAM(model, base, settings.rho, weight, settings.memory, settings.adaptive)
    mains = pairing.batches(len(rows.y), BATCH, settings.seed)
    others = pairing.batches(len(rows.y), settings.auxiliary, settings.seed, "second batches")

    def on(x: Tensor, y: Tensor) -> Tensor:
        return loss(model(x), y)

    for step, *picked in zip(range(settings.updates), mains, others, strict=False):
        stopping.check()
        base.param_groups[0]["lr"] = RATE * (1 + math.cos(math.pi * step / settings.updates)) / 2
        main, other = (
            functools.partial(on, rows.x[i], rows.y[i]) for i in map(torch.from_numpy, picked)
        )
        if name == SGD:
            base.zero_grad()
            main().backward()
            base.step()
        else:
            sam.step(main, other if name == ALIGN else None)
        yield
