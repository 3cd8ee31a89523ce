"""EMBridge: teach a muscle-signal encoder to land where the hand's pose lands.

Cui, Sandino, Pouransari, Liu, Minxha, Zippi, Azemi and Mahasseni, ICLR 2026.

Embeddings of hand poses cluster by gesture; embeddings of muscle signals (EMG) alone do not. So
a pose encoder is frozen and an EMG encoder is trained to match it, on pairs and with no labels.
A new gesture then needs only example poses. The method has three stages:

1. `pretrain_encoders`: each signal's encoder is trained as a masked autoencoder.
2. `align`: a Q-Former (a small transformer whose M learned queries attend to the EMG tokens) turns
   a window into M embeddings. It is trained with the EMG encoder, while the pose encoder stays
   frozen, on three losses: InfoNCE, a community-aware soft contrastive loss (CASCLe), and a
   masked pose reconstruction loss (MPRL).
3. `classify`: zero-shot, a window of EMG gets the gesture that its k nearest example poses have.

A window is one second of either signal, as a tensor (patches, features): each patch describes every
channel over a fifth of that second. Shapes below use B for the windows of a batch, M for the
queries (the paper's 16 in the claim check, and otherwise 4) and d for the embedding's width (48).
The layers are in `networks.py`.

The paper's text was not available to us. The constants, the equal weights of the three losses,
the augmentation, and each detail marked "our choice" are our reading.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from backend.core.contract.results import Progress, Steps
from backend.core.models.seeding import seeded
from backend.engines.emg.augmentation import augment
from backend.engines.emg.features import PATCHES, EmgPosePairs
from backend.engines.emg.networks import QUERIES, EmbridgeModel, PatchDecoder, PatchEncoder, QFormer
from backend.engines.emg.optimiser import ScheduledAdamW

TEMPERATURE = 0.3  # τ, tuned; CPEP, the contrastive baseline, does as well with it as with 0.1
SOFT_TEMPERATURE = 0.1  # τ_s
COMMUNITIES = 32  # N_c
KEPT_COMMUNITIES = 5  # k_c
NEIGHBOURS = 10  # k
BATCH = 64  # B
AUTOENCODER_LEARNING_RATE, ALIGNMENT_LEARNING_RATE = 1e-3, 3e-3


# The losses


def random_mask(windows: int, patches: int, generator: torch.Generator) -> Tensor:
    """Choose half of each window's patches to hide, at least one. True means hidden."""
    return torch.rand(windows, patches, generator=generator).argsort(1) < max(1, patches // 2)


def masked_error(predicted: Tensor, patches: Tensor, hidden: Tensor) -> Tensor:
    """The mean squared error on hidden patches: the loss of both autoencoders, and of MPRL."""
    return (predicted - patches)[hidden].square().mean()


def best_query(queries: Tensor, poses: Tensor) -> Tensor:
    """Pick the query closest to the window's own pose: (B, M, d) and (B, d) give (B, d).

    This is for training only. At test time the pose is the answer, so `embed_emg` averages.
    """
    # u_i = argmax over the rows m of Q′_i of Q′_im·v_i
    closest = torch.einsum("bmd,bd->bm", queries, poses).argmax(1)
    return queries[torch.arange(len(queries)), closest]


def similarities(emg: Tensor, poses: Tensor) -> Tensor:
    """Compare each EMG embedding with each pose embedding, as logits (B, B)."""
    # u_i·v_j / τ. The losses take its softmax over j, which is q_ij.
    return emg @ poses.T / TEMPERATURE


def info_nce(logits: Tensor) -> Tensor:
    """The InfoNCE loss: each window should find its own pose among those of the batch."""
    # L_InfoNCE = −mean_i ln q_ii
    return cross_entropy(logits, torch.arange(len(logits), device=logits.device))


def communities(poses: Tensor) -> Tensor:
    """Cluster the training poses' embeddings by k-means, giving the centroids C, (N_c, d)."""
    count = min(COMMUNITIES, len(poses.unique(dim=0)))
    clusters = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(poses.numpy())
    return torch.from_numpy(clusters.cluster_centers_)


def affinities(poses: Tensor, centroids: Tensor) -> Tensor:
    """Describe each pose by its cosines to its k_c nearest communities, as A, (B, N_c)."""
    # A = V·Cᵀ, with all but the k_c largest of a row set to 0. Unit rows are our choice.
    cosines = poses @ normalize(centroids, dim=-1).T
    top = cosines.topk(min(KEPT_COMMUNITIES, len(centroids)))
    return normalize(torch.zeros_like(cosines).scatter(1, top.indices, top.values), dim=-1)


def soft_targets(affinity: Tensor, temperature: float = SOFT_TEMPERATURE) -> Tensor:
    """Say which other poses of the batch are nearly right too, as y, (B, B), with no gradient."""
    if len(affinity) == 1:
        return affinity.new_zeros(1, 1)
    # y_ij = softmax over j ≠ i of (A·Aᵀ)_ij / τ_s, and y_ii = 0
    return (affinity @ affinity.T / temperature).fill_diagonal_(-torch.inf).softmax(1).detach()


def cascle(logits: Tensor, targets: Tensor) -> Tensor:
    """The community-aware soft contrastive loss: part credit for poses of the same communities."""
    # L_CASCLe = −mean_i Σ_j y_ij·ln q_ij
    return -(targets * logits.log_softmax(1)).sum(1).mean()


@dataclass(frozen=True)
class EmbridgeParts:
    """The parts of the method that are in use. Switching one off gives an ablation."""

    emg_mae: bool = True  # pre-train the EMG encoder as a masked autoencoder
    pose_mae: bool = True  # pre-train the pose encoder as a masked autoencoder
    frozen: bool = True  # keep the pose encoder fixed during alignment
    qformer: bool = True  # if off, a linear layer makes a single query
    queries: int = QUERIES  # M
    infonce: bool = True
    mprl: bool = True  # runs inside the Q-Former, so it needs `qformer`
    cascle: bool = True
    contrastive_loss: Callable[[Tensor], Tensor] = info_nce


EMBRIDGE = EmbridgeParts()


# Stage 1: a masked autoencoder for each signal


def masked_autoencoder(
    windows: Tensor, steps: int, seed: int
) -> tuple[PatchEncoder, Iterator[float]]:
    """Return a new encoder, and an iterator that trains it and yields the loss of each step."""
    with seeded(seed):
        encoder = PatchEncoder(windows.shape[2])
        decoder = PatchDecoder(encoder)
    rng = torch.Generator().manual_seed(seed)
    weights = [*encoder.parameters(), *decoder.parameters()]

    def train() -> Iterator[float]:
        optimiser = ScheduledAdamW(weights, AUTOENCODER_LEARNING_RATE, steps)
        for _ in range(steps):
            batch = windows[torch.randint(len(windows), (BATCH,), generator=rng)]
            hidden = random_mask(BATCH, PATCHES, rng)
            predicted = decoder(encoder(batch, hidden))  # the encoder sees only visible patches
            yield optimiser.step(masked_error(predicted, batch, hidden))

    return encoder, train()


def brief_pretraining(alignment_steps: int) -> int:
    """The autoencoders' steps where a visitor waits for them: an eighth of the alignment's."""
    return max(alignment_steps // 8, 1)


def pretrain_encoders(
    pairs: EmgPosePairs, steps: int, seed: int, parts: EmbridgeParts = EMBRIDGE
) -> Steps[tuple[PatchEncoder, PatchEncoder]]:
    """Train the EMG encoder and the pose encoder, each for so many steps."""
    signals = (("EMG", pairs.emg, parts.emg_mae), ("pose", pairs.pose, parts.pose_mae))
    encoders = []
    for name, windows, is_pretrained in signals:
        encoder, losses = masked_autoencoder(windows, steps if is_pretrained else 0, seed)
        for _ in losses:
            yield Progress(message=f"Pre-training the {name} encoder")
        encoders.append(encoder)
    return encoders[0], encoders[1]


# Stage 2: align EMG to poses


def build_model(
    encoders: tuple[PatchEncoder, PatchEncoder], parts: EmbridgeParts, seed: int
) -> EmbridgeModel:
    """Copy the two encoders, and put a new Q-Former on top of the EMG encoder."""
    emg_encoder, pose_encoder = encoders
    with seeded(seed):
        return EmbridgeModel(emg_encoder, pose_encoder, parts.qformer, parts.queries)


def align(
    model: EmbridgeModel,
    pairs: EmgPosePairs,
    parts: EmbridgeParts,
    steps: int,
    seed: int,
    learning_rate: float = ALIGNMENT_LEARNING_RATE,
) -> Iterator[float]:
    """Train the model on pairs of EMG and pose, yielding the loss of each step.

    Every random draw comes from `seed`, so methods that share a seed see the same batches.
    """
    model.requires_grad_(True)
    model.pose.requires_grad_(not parts.frozen)
    # A pose's embedding is its encoder's CLS token. Centring on the training mean is our choice.
    with torch.no_grad():
        pose_embeddings = model.pose.cls_token(pairs.pose)
    centre = pose_embeddings.mean(0)
    centroids = communities(normalize(pose_embeddings - centre, dim=-1)) if parts.cascle else None

    batch_rng = torch.Generator().manual_seed(seed)
    mask_rng = torch.Generator().manual_seed(seed + 1)
    optimiser = ScheduledAdamW(model.parameters(), learning_rate, steps)
    for _ in range(steps):
        rows = torch.randint(len(pose_embeddings), (BATCH,), generator=batch_rng)
        target = pose_embeddings[rows] if parts.frozen else model.pose.cls_token(pairs.pose[rows])
        # Mixup blends pairs, and so also blends the pose embeddings that they should match.
        emg, pose, target = augment(pairs.emg[rows], pairs.pose[rows], target - centre, batch_rng)

        queries = model(emg)  # Q′ = Q-Former(EMG encoder(x)), (B, M, d)
        v = normalize(target, dim=-1)  # (B, d)
        u = best_query(normalize(queries, dim=-1), v)  # (B, d)
        logits = similarities(u, v)  # (B, B)

        # L = L_InfoNCE + L_CASCLe + L_MPRL
        losses = []
        if parts.infonce:
            losses.append(parts.contrastive_loss(logits))
        if centroids is not None:
            losses.append(cascle(logits, soft_targets(affinities(v, centroids))))
        if parts.mprl and isinstance(model.top, QFormer):  # `top` follows the EMG encoder
            # Masked pose reconstruction: [Q′; pose tokens, some hidden] go through the Q-Former's
            # self-attention, and L_MPRL is the mean squared error of the hidden pose patches.
            hidden = random_mask(BATCH, PATCHES, mask_rng)
            predicted = model.top.reconstruct(queries, model.pose, pose, hidden)
            losses.append(masked_error(predicted, pose, hidden))
        yield optimiser.step(torch.stack(losses).sum())


# Stage 3: zero-shot classification


@torch.no_grad()
def embed_emg(model: EmbridgeModel, emg: Tensor) -> Tensor:
    """Embed windows of EMG as unit vectors (windows, d). Averaging the queries is our choice."""
    queries = normalize(model(emg), dim=-1)  # (windows, M, d)
    return normalize(queries.mean(1), dim=-1)


@torch.no_grad()
def embed_poses(model: EmbridgeModel, poses: Tensor, training_poses: Tensor) -> Tensor:
    """Embed windows of poses as unit vectors (windows, d), centred as they were in `align`."""
    centre = model.pose.cls_token(training_poses).mean(0)
    return normalize(model.pose.cls_token(poses) - centre, dim=-1)


def votes(emg: Tensor, gallery: Tensor, gestures: Tensor) -> Tensor:
    """Count each gesture among the k poses nearest to each EMG embedding, (windows, gestures).

    `gallery` holds the embeddings of example poses, and `gestures` their labels. The integer part
    of a result is the count. The fraction grows with the summed cosine, and is too small to
    outweigh a vote, so it only breaks ties (our choice).
    """
    k = min(NEIGHBOURS, len(gallery))
    nearest = (emg @ gallery.T).topk(k)
    ballots = one_hot(gestures[nearest.indices], int(gestures.max()) + 1)  # (windows, k, gestures)
    return (ballots * (1 + (nearest.values[..., None] + 1) / (2 * k + 1))).sum(1)


def classify(emg: Tensor, gallery: Tensor, gestures: Tensor) -> Tensor:
    """Name the gesture of each EMG embedding, by the vote of its nearest example poses.

    `emg` comes from `embed_emg` and `gallery` from `embed_poses`. The gallery may hold gestures
    whose EMG was never trained on, which is what makes this zero-shot.
    """
    return votes(emg, gallery, gestures).argmax(1)
