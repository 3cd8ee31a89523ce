"""ConCM: learn new classes from a few pictures each, and forget no old class.

Wang, Chen, Huang, Su, Yang and Xu, "Consistency-Driven Calibration and Matching for Few-Shot
Class-Incremental Learning", ICLR 2026, arXiv 2506.19558.

A frozen network turns each picture into features, and a class's mean feature is its prototype. A
few pictures (shots) give a poor prototype, so it is calibrated from a memory of the parts that the
well-known base classes share. A small projector then sends each class to a target of its own. The
targets are as far apart as can be, and at every stage they are rotated to lie as near as they can
to where the classes already are.

Once, on the base classes: `train_memory`, and `base_stage`. Then, whenever classes are added:

1. `PartMemory.calibrate` corrects their means and spreads (memory-aware prototype calibration).
2. `incremental_stage` draws samples around every class's mean, matches the targets to the classes
   (dynamic structure matching), and trains the projector towards the targets.

Where we depart from the paper: the features are DINOv2's, and names are embedded by MiniLM in place
of GloVe. The projector is narrower, and all training is shorter and uses Adam. The fixed structure
that ConCM is compared with is in `baselines.py`.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, normalize

from backend.core.contract import stopping
from backend.core.models.seeding import seeded

KEY_WIDTH = 128  # of the calibrator's attention
EPISODES, EPISODE_SHOTS, CALIBRATOR_RATE = 300, 5, 2e-3
HIDDEN_WIDTH, TARGET_WIDTH = 256, 128  # of the projector
TEMPERATURE, NEW_CLASS_WEIGHT = 0.07, 2.0
BATCH_SIZE, BASE_STEPS, BASE_RATE, STAGE_EPOCHS = 128, 150, 3e-3, 4
BASE_SAMPLES, NEW_SAMPLES = 30, 15  # drawn in each epoch, for a base class and for an added one
Samples = tuple[Tensor, Tensor]  # features (samples, width), and their labels (samples,)


def class_statistics(classes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Each class's mean, and its spread: the standard deviation of every feature.

    A class is given as (pictures, width), and both results are (classes, width).
    """
    spreads, means = zip(*(torch.std_mean(x, 0, correction=0) for x in classes), strict=True)
    return torch.stack(means), torch.stack(spreads)


def _cosine_decay(rate: float, angle: float) -> float:
    """A learning rate that falls from `rate` to 0 as the angle goes from 0 to π."""
    return rate * (1 + math.cos(angle)) / 2


class PrototypeCalibrator(nn.Module):
    """Estimates a class's true mean from its shots' mean p, and from the parts that it has."""

    def __init__(self, width: int, name_width: int) -> None:
        super().__init__()
        # U₁ and U₂ compare how a class and a part look, and U₃ and U₄ what their names mean.
        # The stored weights fix these two names: `self.means` holds U₃ and U₄, and no class means.
        self.looks = nn.ModuleList(nn.Linear(width, KEY_WIDTH, bias=False) for _ in range(2))
        self.means = nn.ModuleList(nn.Linear(name_width, KEY_WIDTH, bias=False) for _ in range(2))
        self.encode = nn.Sequential(nn.Linear(width, width // 2), nn.ReLU())
        self.decode = nn.Sequential(nn.Linear(width // 2, 512), nn.ReLU(), nn.Linear(512, width))

    def forward(
        self, means: Tensor, names: Tensor, has_part: Tensor, parts: Tensor, part_names: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The estimates p̂, and each class's attention to itself and to every part.

        `parts` holds each part's mean feature f_a, and `has_part` is (classes, parts). `names` and
        `part_names` are the embeddings e_k of the classes' names, and e_a of the parts' names.
        """
        # s_a = [(U₁p)·(U₂f_a) + (U₃e_k)·(U₄e_a)] / (2√128), for the parts a of class k
        visual = self.looks[0](means) @ self.looks[1](parts).T
        semantic = self.means[0](names) @ self.means[1](part_names).T
        scores = ((visual + semantic) / (2 * KEY_WIDTH**0.5)).masked_fill(~has_part, -torch.inf)
        # w = softmax(1, s_a …), where the constant 1 is the prototype's own score
        weights = torch.cat([scores.new_ones(len(means), 1), scores], 1).softmax(1)
        # p̂ = Dec(w₀·Enc(p) + Σ_a w_a·Enc(f_a)), or p for a class with no known part
        mixed = weights[:, :1] * self.encode(means) + weights[:, 1:] @ self.encode(parts)
        return torch.where(has_part.any(1, keepdim=True), self.decode(mixed), means), weights


def likeness(means: Tensor, base_means: Tensor) -> Tensor:
    """How much each new class borrows from each base class: (new classes, base classes)."""
    # v = softmax over base classes b of 16·cos(p′, μ_b)
    return (16 * normalize(means) @ normalize(base_means).T).softmax(1)


class PartMemory(nn.Module):
    """What is kept of the base classes, with the calibrator."""

    means: Tensor  # (base classes, width): μ_b
    spreads: Tensor  # (base classes, width): σ_b
    parts: Tensor  # (parts, width): f_a, the mean over the base classes that have part a
    words: Tensor  # (parts, name width): e_a, the embedding of the part's name

    def __init__(
        self, means: Tensor, spreads: Tensor, parts: Tensor, words: Tensor, seed: int = 0
    ) -> None:
        super().__init__()
        self.means, self.spreads = nn.Buffer(means), nn.Buffer(spreads)
        self.parts, self.words = nn.Buffer(parts), nn.Buffer(words)
        with seeded(seed):
            self.calibrator = PrototypeCalibrator(means.shape[1], words.shape[1])

    @torch.no_grad()
    def calibrate(
        self, shots: Sequence[Tensor], names: Tensor, has_part: Tensor, alpha: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """New classes' calibrated means and spreads, and the calibrator's attention."""
        means, spreads = class_statistics(shots)
        estimates, attention = self.calibrator(means, names, has_part, self.parts, self.words)
        # p′ = α·p + (1 − α)·p̂
        means = alpha * means + (1 - alpha) * estimates
        # A new class borrows the spread of similar base classes:
        # σ′ = 0.6·(σ + Σ_b v_b·σ_b)
        return means, 0.6 * (spreads + likeness(means, self.means) @ self.spreads), attention


def train_memory(
    features: Tensor, names: Tensor, has_part: Tensor, part_names: Tensor, seed: int
) -> PartMemory:
    """Build the memory from the base classes' features, which are (classes, pictures, width).

    In each episode the calibrator must recover every base class's mean from a few of its pictures.
    """
    means, spreads = class_statistics(list(features))
    parts = has_part.T.float() @ means / has_part.sum(0)[:, None]
    memory = PartMemory(means, spreads, parts, part_names, seed)
    optimiser = torch.optim.Adam(memory.parameters(), CALIBRATOR_RATE, fused=True)
    draws = torch.Generator().manual_seed(seed)
    each_class = torch.arange(len(features))[:, None]
    for episode in range(EPISODES):
        stopping.check()
        angle = math.pi * episode / EPISODES
        optimiser.param_groups[0]["lr"] = _cosine_decay(CALIBRATOR_RATE, angle)
        shots = torch.rand(features.shape[:2], generator=draws).argsort(1)[:, :EPISODE_SHOTS]
        few_shot_means = features[each_class, shots].mean(1)
        estimates, _ = memory.calibrator(few_shot_means, names, has_part, parts, part_names)
        optimiser.zero_grad()
        # L = ‖p̂ − μ_b‖², as a mean over classes and features
        mse_loss(estimates, means).backward()
        optimiser.step()
    return memory


def nearest_simplex(prototypes: Tensor) -> Tensor:
    """Of all sets of N equally far apart unit vectors, the nearest to the rows of X: (N, width)."""
    count, width = prototypes.shape
    if not 2 <= count <= width + 1:
        raise ValueError(
            f"A simplex in {width} dimensions has 2 to {width + 1} corners, not {count}."
        )
    # M·X = U·S·Vᵀ, where M = I − 11ᵀ/N takes away the mean row
    centred = (prototypes - prototypes.mean(0)).double()
    left, _, right = torch.linalg.svd(centred, full_matrices=False)
    # Δ = √(N/(N − 1))·M·U·Vᵀ
    rotated: Tensor = left @ right
    return (math.sqrt(count / (count - 1)) * (rotated - rotated.mean(0))).to(prototypes)


class ConcmClassifier(nn.Module):
    """The projector, and a target δ_k for each class. A picture belongs to its nearest target."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projector = nn.Sequential(
            nn.Linear(width, HIDDEN_WIDTH), nn.ReLU(), nn.Linear(HIDDEN_WIDTH, TARGET_WIDTH)
        )
        self.targets = torch.empty(0, TARGET_WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        # z = unit(W₂·ReLU(W₁·unit(x)))
        return normalize(self.projector(normalize(features, dim=-1)), dim=-1)

    @torch.no_grad()
    def scores(self, features: Tensor) -> Tensor:
        """The cosine z·δ_k with each class's target."""
        return self.forward(features) @ self.targets.T

    @torch.no_grad()
    def set_targets(self, features: Tensor, labels: Tensor) -> None:
        """Match the targets, old ones too, to the directions in which the classes now project."""
        classes = int(labels.max()) + 1
        sums = torch.zeros(classes, TARGET_WIDTH).index_add_(0, labels, self(features))
        self.targets = nearest_simplex(normalize(sums))


def match_loss(z: Tensor, labels: Tensor, targets: Tensor, base: int, base_weight: float) -> Tensor:
    """Each point should be nearest its own target. The first `base` classes are the base ones."""
    losses = cross_entropy(z @ targets.T, labels, reduction="none")
    if len(targets) == base:
        return losses.mean()
    # L = w_n·(mean over added classes' points) + w_b·(mean over base classes' points)
    is_new = labels >= base
    new, old = ((losses * group).sum() / group.sum().clamp(1) for group in (is_new, ~is_new))
    return NEW_CLASS_WEIGHT * new + base_weight * old


def contrastive_loss(z: Tensor, labels: Tensor) -> Tensor:
    """The supervised contrastive loss: points of one class draw together, and repel the others."""
    itself = torch.eye(len(z), dtype=torch.bool)
    # L_i = −mean over j of i's class of log[exp(z_i·z_j/τ) / Σ_{m≠i} exp(z_i·z_m/τ)]
    log_shares = (z @ z.T / TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)
    positives = (labels[:, None] == labels) & ~itself
    counts = positives.sum(1)
    by_point = (log_shares * positives).sum(1) / counts.clamp(1)
    return -by_point.sum() / (counts > 0).sum().clamp(1)


def _train_projector(
    classifier: ConcmClassifier,
    epochs: Sequence[Samples],
    rate: float,
    base: int,
    base_weight: float,
    draws: torch.Generator,
) -> Iterator[None]:
    """Set the stage's targets and train towards them. Yields before training, and every epoch."""
    classifier.set_targets(*epochs[0])
    yield
    targets = classifier.targets
    # Targets join the contrastive loss as points: all in the base stage, later the added classes'.
    anchors = torch.arange(base if len(targets) > base else 0, len(targets))
    optimiser = torch.optim.Adam(classifier.parameters(), rate, fused=True)
    for epoch, (x, y) in enumerate(epochs):
        order = torch.randperm(len(y), generator=draws)
        batches = order.tensor_split(math.ceil(len(y) / BATCH_SIZE))
        for step, batch in enumerate(batches):
            stopping.check()
            done = (epoch + step / len(batches)) / len(epochs)
            optimiser.param_groups[0]["lr"] = _cosine_decay(rate, math.pi * done)
            z, labels = classifier(x[batch]), y[batch]
            # L = L_match + L_contrastive
            match = match_loss(z, labels, targets, base, base_weight)
            points = torch.cat([z, targets[anchors]])
            loss = match + contrastive_loss(points, torch.cat([labels, anchors]))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        yield


def _labelled(classes: Sequence[Tensor], first_label: int = 0) -> Samples:
    sizes = torch.tensor([len(features) for features in classes])
    return torch.cat(list(classes)), first_label + torch.repeat_interleave(sizes)


def base_stage(classifier: ConcmClassifier, features: Tensor, seed: int) -> None:
    """Train the projector on the base classes' real features: (classes, pictures, width)."""
    x, y = _labelled(list(features))
    epochs = [(x, y)] * math.ceil(BASE_STEPS * BATCH_SIZE / len(y))
    draws = torch.Generator().manual_seed(seed)
    for _ in _train_projector(classifier, epochs, BASE_RATE, len(features), 1, draws):
        pass


def incremental_stage(
    classifier: ConcmClassifier,
    means: Tensor,
    spreads: Tensor,
    shots: Sequence[Tensor],
    rate: float,
    base_weight: float,
    seed: int,
) -> Iterator[None]:
    """Take in new classes. Yields once the targets are matched, and after every epoch.

    `means` and `spreads` are (classes so far, width): the base classes', and then the added ones'
    after calibration. `shots` holds the features of all classes added so far. No feature of a base
    class is kept, so samples stand in for them.
    """
    base = len(means) - len(shots)
    draws = torch.Generator().manual_seed(seed * 1000 + len(means))
    counts = torch.tensor([BASE_SAMPLES] * base + [NEW_SAMPLES] * len(shots))
    labels = torch.repeat_interleave(counts)
    shot_features, shot_labels = _labelled(shots, first_label=base)
    centres, scales = means[labels], spreads[labels]
    epochs = []
    for _ in range(STAGE_EPOCHS):
        # x ~ N(μ_k, diag σ_k²) for every class k, drawn anew in each epoch
        samples = centres + scales * torch.randn(centres.shape, generator=draws)
        epochs.append((torch.cat([samples, shot_features]), torch.cat([labels, shot_labels])))
    return _train_projector(classifier, epochs, rate, base, base_weight, draws)


def harmonic_mean(base: float, novel: float) -> float:
    """The paper's measure, which is high only if base and added classes are both recognised."""
    return 2 * base * novel / (base + novel) if base and novel else 0.0
