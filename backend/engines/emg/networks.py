"""EMBridge's networks, far smaller than the paper's. Inputs are (windows, patches, features)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from backend.engines.emg.method import pooled

WIDTH, HEADS, DEPTH, QUERIES, PATCHES = 48, 4, 2, 4, 10


def _block() -> nn.TransformerEncoderLayer:
    return nn.TransformerEncoderLayer(
        WIDTH, HEADS, 2 * WIDTH, dropout=0.0, batch_first=True, norm_first=True
    )


class Encoder(nn.Module):
    """A transformer over time patches, with a summary (CLS) token first."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.embed = nn.Linear(features, WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(PATCHES, WIDTH))
        self.summary = nn.Parameter(0.02 * torch.randn(1, 1, WIDTH))
        self.blocks = nn.Sequential(*(_block() for _ in range(DEPTH)))
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, patches: Tensor, hidden: Tensor | None = None) -> Tensor:
        x = self.embed(patches) + self.positions
        if hidden is not None:
            x = x[~hidden].view(len(x), -1, WIDTH)
        tokens: Tensor = self.norm(
            self.blocks(torch.cat([self.summary.expand(len(x), 1, -1), x], 1))
        )
        return tokens


class Decoder(nn.Module):
    """The other half of a masked autoencoder: fills in the patches that the encoder never saw."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.blanks = nn.Parameter(0.02 * torch.randn(PATCHES, WIDTH))
        self.block = _block()
        self.out = nn.Linear(WIDTH, features)

    def forward(self, tokens: Tensor) -> Tensor:
        x = torch.cat([tokens, self.blanks.expand(len(tokens), -1, -1)], 1)
        patches: Tensor = self.out(self.block(x)[:, -PATCHES:])
        return patches


class PoseSpace(nn.Module):
    """The frozen pose encoder. Its outputs are centred on their training mean (ours)."""

    centre: Tensor

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder.requires_grad_(False)
        self.register_buffer("centre", torch.zeros(WIDTH))

    def forward(self, patches: Tensor) -> Tensor:
        return normalize(self.encoder(patches)[:, 0] - self.centre, dim=-1)


class Bridge(nn.Module):
    """The EMG encoder and the Q-Former, whose learned queries read its tokens."""

    def __init__(self, encoder: Encoder, pose: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.queries = nn.Parameter(0.02 * torch.randn(QUERIES, WIDTH))
        self.blocks = nn.Sequential(*(_block() for _ in range(DEPTH)))
        self.blocks.load_state_dict(pose.blocks.state_dict())
        # Every other block cross-attends, which of two blocks is the first.
        self.cross = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        self.cross_norm, self.norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.blank = nn.Parameter(0.02 * torch.randn(WIDTH))
        self.head = nn.Linear(WIDTH, pose.embed.in_features)

    def forward(self, patches: Tensor) -> Tensor:
        """Q′: (windows, queries, width)."""
        tokens, x = self.encoder(patches), self.queries.expand(len(patches), -1, -1)
        x = x + self.cross(self.cross_norm(x), tokens, tokens, need_weights=False)[0]
        queries: Tensor = self.norm(self.blocks(x))
        return queries

    def reconstruct(
        self, queries: Tensor, pose: Encoder, patches: Tensor, hidden: Tensor
    ) -> Tensor:
        """MPRL: guess hidden pose patches. There is no cross-attention: EMG enters only as Q′."""
        tokens = torch.where(hidden[..., None], self.blank, pose.embed(patches)) + pose.positions
        guess: Tensor = self.head(self.blocks(torch.cat([queries, tokens], 1))[:, QUERIES:])
        return guess

    def embed(self, patches: Tensor) -> Tensor:
        """Where a window lands in the pose space."""
        return pooled(normalize(self(patches), dim=-1))


class Contrastive(nn.Module):
    """CPEP, the paper's predecessor and baseline: the summary token and a projection."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.project = nn.Linear(WIDTH, WIDTH)

    def embed(self, patches: Tensor) -> Tensor:
        """Where a window lands in the pose space."""
        return normalize(self.project(self.encoder(patches)[:, 0]), dim=-1)
