"""EMBridge's networks, far smaller than the paper's. Inputs are (windows, patches, features).

We initialise each transformer block as the identity, so a new encoder is a rotation of its mean
patch. Poses that are alike then lie close from the first step, which a few hundred steps cannot
teach. The modules' attribute names are the keys of the shipped weights.
"""

import copy

import torch
from torch import Tensor, nn

from backend.engines.emg.features import PATCHES

WIDTH, DEPTH, QUERIES = 48, 2, 4


def _learned_tokens(count: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(count, WIDTH))


def _unembedding(encoder: "PatchEncoder") -> nn.Linear:
    """Make a layer from tokens back to patches, which starts as the embedding's transpose."""
    layer = nn.Linear(WIDTH, encoder.embed.in_features)
    layer.weight = nn.Parameter(encoder.embed.weight.detach().T.contiguous())
    return layer


class SingleHeadAttention(nn.Module):
    """Attention with one head, written out: on so few tokens, torch's fused kernel is slower."""

    def __init__(self) -> None:
        super().__init__()
        self.ask = nn.Linear(WIDTH, WIDTH)  # the query projection
        self.out = nn.Linear(WIDTH, WIDTH)
        self.offer = nn.Linear(WIDTH, 2 * WIDTH)  # the key and the value projection

    def forward(self, attending: Tensor, attended: Tensor) -> Tensor:
        keys, values = self.offer(attended).chunk(2, -1)
        weights = (self.ask(attending) @ keys.mT * WIDTH**-0.5).softmax(-1)
        mixed: Tensor = self.out(weights @ values)
        return mixed


class EmbridgeBlock(nn.Module):
    """A pre-norm transformer block: self-attention, and then a feed-forward layer."""

    def __init__(self) -> None:
        super().__init__()
        self.attend = SingleHeadAttention()
        self.first = nn.LayerNorm(WIDTH)  # before the attention
        self.second = nn.LayerNorm(WIDTH)  # before the feed-forward layer
        self.widen = nn.Linear(WIDTH, 2 * WIDTH)
        self.narrow = nn.Linear(2 * WIDTH, WIDTH)
        for weights in (*self.attend.out.parameters(), *self.narrow.parameters()):
            nn.init.zeros_(weights)

    def forward(self, x: Tensor) -> Tensor:
        normalised = self.first(x)
        x = x + self.attend(normalised, normalised)
        return torch.add(x, self.narrow(self.widen(self.second(x)).relu()))


class PatchEncoder(nn.Module):
    """A transformer over time patches. Its first token, CLS, starts as the mean of the others."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.embed = nn.Linear(features, WIDTH, bias=False)
        nn.init.orthogonal_(self.embed.weight)
        self.positions = _learned_tokens(PATCHES)
        self.blocks = nn.Sequential(*(EmbridgeBlock() for _ in range(DEPTH)))

    def forward(self, patches: Tensor, hidden: Tensor | None = None) -> Tensor:
        """Encode the patches that are not `hidden`, as (windows, 1 + visible patches, width)."""
        x = self.embed(patches) + self.positions
        if hidden is not None:
            x = x[~hidden].view(len(x), -1, WIDTH)
        tokens: Tensor = self.blocks(torch.cat([x.mean(1, keepdim=True), x], 1))
        return tokens

    def cls_token(self, patches: Tensor) -> Tensor:
        """Encode whole windows, and return the CLS token's output, (windows, width)."""
        return self.forward(patches)[:, 0]


class PatchDecoder(nn.Module):
    """The decoder of a masked autoencoder, which fills in the hidden patches."""

    def __init__(self, encoder: PatchEncoder) -> None:
        super().__init__()
        self.blanks = _learned_tokens(PATCHES)  # a mask token for each position
        self.block = EmbridgeBlock()
        self.out = _unembedding(encoder)

    def forward(self, tokens: Tensor) -> Tensor:
        x = torch.cat([tokens, self.blanks + tokens[:, :1]], 1)
        patches: Tensor = self.out(self.block(x)[:, -PATCHES:])
        return patches


class QFormer(nn.Module):
    """Learned queries that read the EMG tokens. Its blocks start from the pose encoder's."""

    def __init__(self, pose: PatchEncoder, queries: int = QUERIES) -> None:
        super().__init__()
        self.queries = _learned_tokens(queries)
        self.blank = _learned_tokens(1)  # the mask token
        self.blocks = copy.deepcopy(pose.blocks).requires_grad_(True)
        # In the paper every other block has cross-attention. Of our two, only the first has it.
        self.cross = SingleHeadAttention()
        self.norm = nn.LayerNorm(WIDTH)
        self.head = _unembedding(pose)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.queries.expand(len(tokens), -1, -1)
        queries: Tensor = self.blocks(x + self.cross(self.norm(x), tokens))
        return queries

    def reconstruct(
        self, queries: Tensor, pose: PatchEncoder, patches: Tensor, hidden: Tensor
    ) -> Tensor:
        """Predict the hidden pose patches, for MPRL. EMG enters only through the queries Q′."""
        tokens = torch.where(hidden[..., None], self.blank, pose.embed(patches)) + pose.positions
        predicted: Tensor = self.head(self.blocks(torch.cat([queries, tokens], 1))[:, -PATCHES:])
        return predicted


class ClsProjection(nn.Linear):
    """CPEP's linear layer in the Q-Former's place, which makes one query from the CLS token."""

    def __init__(self) -> None:
        super().__init__(WIDTH, WIDTH)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input[:, :1])


class EmbridgeModel(nn.Module):
    """Copies of both encoders, and the layers on `top` that take EMG tokens into the pose space."""

    def __init__(
        self, emg: PatchEncoder, pose: PatchEncoder, qformer: bool, queries: int = QUERIES
    ) -> None:
        super().__init__()
        self.emg = copy.deepcopy(emg)
        self.pose = copy.deepcopy(pose)
        self.top = QFormer(pose, queries) if qformer else ClsProjection()

    def forward(self, patches: Tensor) -> Tensor:
        """Turn windows of EMG into the query embeddings Q′, (windows, queries, width)."""
        queries: Tensor = self.top(self.emg(patches))
        return queries
