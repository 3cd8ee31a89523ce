"""EMBridge: teach a muscle-signal encoder to land where the hand's pose lands.

Cui, Sandino, Pouransari, Liu, Minxha, Zippi, Azemi and Mahasseni, ICLR 2026.

Embeddings of hand poses cluster by gesture; embeddings of muscle signals (EMG) alone do not. So
a pose encoder is frozen and an EMG encoder is trained to match it, on pairs and with no labels.
A new gesture then needs only example poses: its EMG is recognised by the poses that lie nearest.

The paper's text was not available to us. The constants, and the details marked "ours", are our
reading. All embeddings here are unit vectors.
"""

import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

TEMPERATURE = 0.3  # τ, tuned; CPEP does as well with it as with 0.1
SOFT_TEMPERATURE = 0.1  # τ_s
COMMUNITIES = 32  # N_c
KEPT_COMMUNITIES = 5  # k_c
NEIGHBOURS = 10


def best_query(queries: Tensor, poses: Tensor) -> Tensor:
    """u_i: of a window's M queries, the one closest to its own pose. For training only.

    At test time the pose is the answer, so choosing by it would be cheating: see `pooled`.
    """
    closest = torch.einsum("bmd,bd->bm", queries, poses).argmax(1)
    return queries[torch.arange(len(queries)), closest]


def pooled(queries: Tensor) -> Tensor:
    """A window's embedding at test time: the mean of its queries (ours)."""
    return normalize(queries.mean(1), dim=-1)


def similarities(emg: Tensor, poses: Tensor) -> Tensor:
    """Logits u_i·v_j / τ. Their row-wise softmax is q."""
    return emg @ poses.T / TEMPERATURE


def info_nce(logits: Tensor) -> Tensor:
    """L = −mean ln q_ii: each window should find its own pose among the batch's."""
    return cross_entropy(logits, torch.arange(len(logits), device=logits.device))


def symmetric_info_nce(logits: Tensor) -> Tensor:
    """The loss of CPEP, the baseline: each pose should find its own window too."""
    return (info_nce(logits) + info_nce(logits.T)) / 2


def communities(poses: Tensor) -> Tensor:
    """C: k-means centroids of the training poses, found once, before alignment."""
    count = min(COMMUNITIES, len(poses.unique(dim=0)))
    found = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(poses.numpy())
    return torch.from_numpy(found.cluster_centers_)


def affinities(poses: Tensor, centroids: Tensor) -> Tensor:
    """A: each pose's cosines to its k_c nearest communities, scaled to unit length (ours)."""
    cosines = poses @ normalize(centroids, dim=-1).T
    top = cosines.topk(min(KEPT_COMMUNITIES, len(centroids)))
    return normalize(torch.zeros_like(cosines).scatter(1, top.indices, top.values), dim=-1)


def soft_targets(a: Tensor, temperature: float = SOFT_TEMPERATURE) -> Tensor:
    """y_ij = softmax over j ≠ i of (A·Aᵀ)_ij / τ_s: which other poses are nearly right too."""
    if len(a) == 1:
        return a.new_zeros(1, 1)
    return (a @ a.T / temperature).fill_diagonal_(-torch.inf).softmax(1).detach()


def cascle(logits: Tensor, targets: Tensor) -> Tensor:
    """The community-aware soft contrastive loss: L = −mean_i Σ_j y_ij·ln q_ij."""
    return -(targets * logits.log_softmax(1)).sum(1).mean()


def hide(batch: int, tokens: int, generator: torch.Generator) -> Tensor:
    """A random half of each window's tokens: at least one hidden, at least one shown."""
    return torch.rand(batch, tokens, generator=generator).argsort(1) < max(1, tokens // 2)


def masked_error(predicted: Tensor, patches: Tensor, hidden: Tensor) -> Tensor:
    """Mean squared error on hidden patches: the loss of both autoencoders, and of MPRL."""
    return (predicted - patches)[hidden].square().mean()


def votes(embeddings: Tensor, gallery: Tensor, labels: Tensor) -> Tensor:
    """Zero-shot retrieval: each label's count among the k nearest poses, (windows, labels).

    A fraction for the summed cosine is added, too small to outweigh a vote, so that it breaks
    ties (ours). The integer part is the count.
    """
    k = min(NEIGHBOURS, len(gallery))
    nearest = (embeddings @ gallery.T).topk(k)
    ballots = one_hot(labels[nearest.indices], int(labels.max()) + 1)  # (windows, k, labels)
    return (ballots * (1 + (nearest.values[..., None] + 1) / (2 * k + 1))).sum(1)
