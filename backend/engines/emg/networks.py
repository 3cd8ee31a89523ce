"""EMBridge's networks, far smaller than the paper's. Inputs are (windows, patches, features).

A new encoder is a rotation of its mean patch, because its blocks start as the identity (ours).
Poses that are alike then lie close from the first step, which a few hundred steps cannot teach.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from backend.engines.emg.features import PATCHES
from backend.engines.emg.method import pooled

WIDTH, DEPTH, QUERIES = 48, 2, 4


def _tokens(count: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(count, WIDTH))


def _unembedding(encoder: "Encoder") -> nn.Linear:
    """A layer from tokens back to patches, which starts as the transpose of the encoder's."""
    layer = nn.Linear(WIDTH, encoder.embed.in_features)
    layer.weight = nn.Parameter(encoder.embed.weight.detach().T.contiguous())
    return layer


class Attention(nn.Module):
    """One head, written out: on so few tokens torch's fused kernel is the slower."""

    def __init__(self) -> None:
        super().__init__()
        self.ask, self.out = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.offer = nn.Linear(WIDTH, 2 * WIDTH)

    def forward(self, asking: Tensor, offered: Tensor) -> Tensor:
        keys, values = self.offer(offered).chunk(2, -1)
        weights = (self.ask(asking) @ keys.mT * WIDTH**-0.5).softmax(-1)
        mixed: Tensor = self.out(weights @ values)
        return mixed


class Block(nn.Module):
    """Self-attention and a feed-forward layer."""

    def __init__(self) -> None:
        super().__init__()
        self.attend, self.first, self.second = Attention(), nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        for weights in (*self.attend.out.parameters(), *self.narrow.parameters()):
            nn.init.zeros_(weights)

    def forward(self, x: Tensor) -> Tensor:
        normal = self.first(x)
        x = x + self.attend(normal, normal)
        return torch.add(x, self.narrow(self.widen(self.second(x)).relu()))


class Encoder(nn.Module):
    """A transformer over time patches. Its first token, CLS, starts as the mean of the others."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.embed = nn.Linear(features, WIDTH, bias=False)
        nn.init.orthogonal_(self.embed.weight)
        self.positions = _tokens(PATCHES)
        self.blocks = nn.Sequential(*(Block() for _ in range(DEPTH)))

    def forward(self, patches: Tensor, hidden: Tensor | None = None) -> Tensor:
        x = self.embed(patches) + self.positions
        if hidden is not None:
            x = x[~hidden].view(len(x), -1, WIDTH)
        tokens: Tensor = self.blocks(torch.cat([x.mean(1, keepdim=True), x], 1))
        return tokens

    def summary(self, patches: Tensor) -> Tensor:
        """The CLS token's output."""
        return self.forward(patches)[:, 0]


class Decoder(nn.Module):
    """The other half of a masked autoencoder: fills in the patches that the encoder never saw."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.blanks, self.block, self.out = _tokens(PATCHES), Block(), _unembedding(encoder)

    def forward(self, tokens: Tensor) -> Tensor:
        x = torch.cat([tokens, self.blanks + tokens[:, :1]], 1)
        patches: Tensor = self.out(self.block(x)[:, -PATCHES:])
        return patches


class QFormer(nn.Module):
    """Learned queries that read the EMG tokens. Its blocks start from the pose encoder's."""

    def __init__(self, pose: Encoder) -> None:
        super().__init__()
        self.queries, self.blank = _tokens(QUERIES), _tokens(1)
        self.blocks = copy.deepcopy(pose.blocks).requires_grad_(True)
        # Every other block cross-attends, which of two blocks is the first.
        self.cross, self.norm = Attention(), nn.LayerNorm(WIDTH)
        self.head = _unembedding(pose)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.queries.expand(len(tokens), -1, -1)
        queries: Tensor = self.blocks(x + self.cross(self.norm(x), tokens))
        return queries

    def reconstruct(
        self, queries: Tensor, pose: Encoder, patches: Tensor, hidden: Tensor
    ) -> Tensor:
        """MPRL: guess hidden pose patches. There is no cross-attention: EMG enters only as Q′."""
        tokens = torch.where(hidden[..., None], self.blank, pose.embed(patches)) + pose.positions
        guess: Tensor = self.head(self.blocks(torch.cat([queries, tokens], 1))[:, QUERIES:])
        return guess


class Projection(nn.Linear):
    """What CPEP has in the Q-Former's place: one query, made from the CLS token."""

    def __init__(self) -> None:
        super().__init__(WIDTH, WIDTH)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input[:, :1])


class Bridge(nn.Module):
    """Copies of both encoders, and what takes EMG tokens into the pose space."""

    def __init__(self, emg: Encoder, pose: Encoder, qformer: bool) -> None:
        super().__init__()
        self.emg, self.pose = copy.deepcopy(emg), copy.deepcopy(pose)
        self.top = QFormer(pose) if qformer else Projection()

    def forward(self, patches: Tensor) -> Tensor:
        """Q′: (windows, queries, width)."""
        queries: Tensor = self.top(self.emg(patches))
        return queries

    @torch.no_grad()
    def embed(self, patches: Tensor) -> Tensor:
        """Where EMG windows land in the pose space. No pose is needed, and none is given."""
        return pooled(normalize(self(patches), dim=-1))

    @torch.no_grad()
    def embed_poses(self, patches: Tensor, known: Tensor) -> Tensor:
        """Where poses land, seen from the mean of the `known` training poses (ours)."""
        return normalize(self.pose.summary(patches) - self.pose.summary(known).mean(0), dim=-1)
