"""Training a language model's top blocks with LoRA, and leaving the loaded model as it was.

The blocks below never change, so their states are computed once for each text. An adapter lives in
a private copy of the model's modules, which shares the weights and costs no memory for them.
"""

import copy
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from backend.core.contract import stopping
from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Steps
from backend.core.contract.rows import FileRow
from backend.core.memo import Memo
from backend.core.models import adapters, hub, language, loading
from backend.core.models.continuations import Ids, PromptCompletion
from backend.core.models.language import Scorer

T = TypeVar("T")
RANK = 8
PASS_TOKENS, MAX_CACHED_TOKENS = 1024, 150_000
HEAD_ROWS = 160  # so few rows' logits fit in buffers that the allocator reuses
# By family: its list of blocks, its last norm, and the layers that get an adapter.
_LLAMA_PARTS = ("layers", "norm", ["q_proj", "v_proj", "down_proj"])
_PARTS = {
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), _LLAMA_PARTS),
    "gpt2": ("h", "ln_f", ["c_attn", "c_proj"]),
}


def load(name: str, families: Collection[str] = _PARTS) -> Steps[Scorer]:
    """Load a language model to tune, or refuse one of another family than these."""
    scorer = yield from language.load(name)
    described = scorer.model.config
    mixes_attention = len(set(getattr(described, "layer_types", None) or ())) > 1
    if described.model_type not in families or mixes_attention:
        raise InputError(
            f"Model to train (model) must be of the family {' or '.join(families)}, with one kind "
            f"of attention in all blocks. {hub.base_name(name)} is "
            f"{quote(described.model_type)}."
        )
    return scorer


def _text(example: PromptCompletion) -> Ids:
    return example.prompt + example.completion[:-1]


def _padded(examples: Sequence[PromptCompletion], device: torch.device) -> Tensor:
    """Stack the examples' tokens, padded on the right, where a causal model cannot see it."""
    return pad_sequence([torch.tensor(_text(e)) for e in examples], True).to(device)


def _with_submodules(module: Any, **parts: nn.Module) -> Any:
    """Return a shallow copy of a module in which some submodules are replaced."""
    view = copy.copy(module)
    view._modules = module._modules | parts
    return view


class _NoPositions(nn.Module):
    """Stands in for GPT-2's position embeddings, which the cached states include already."""

    def forward(self, positions: Tensor) -> Tensor:
        return torch.zeros(1, device=positions.device)


class FrozenBlocks:
    """A model's blocks below the `top` ones, with their output cached for each text."""

    def __init__(self, model: Any, top: int) -> None:
        blocks, norm, _ = _PARTS[model.config.model_type]
        self.model, self.depth = model, max(len(getattr(model.base_model, blocks)) - top, 0)
        below = getattr(model.base_model, blocks)[: self.depth]
        self._lower = _with_submodules(model.base_model, **{blocks: below, norm: nn.Identity()})
        self._states: dict[Ids, Tensor] = {}

    @torch.no_grad()
    def states(self, examples: Sequence[PromptCompletion]) -> Tensor:
        """Return the frozen blocks' output, of shape (examples, tokens, width)."""
        if sum(map(len, self._states)) > MAX_CACHED_TOKENS:
            self._states.clear()
        for part in chunks(
            list({_text(e): e for e in examples if _text(e) not in self._states}.values())
        ):
            stopping.check()
            found = self._lower(_padded(part, self.model.device), use_cache=False).last_hidden_state
            for example, row in zip(part, found, strict=True):
                self._states[_text(example)] = row[: len(_text(example))].clone()
        return pad_sequence([self._states[_text(example)] for example in examples], True)


def chunks(
    examples: Sequence[PromptCompletion], tokens: int = PASS_TOKENS
) -> list[Sequence[PromptCompletion]]:
    """Split the examples, in order, into batches of about `tokens` tokens once padded."""
    size = max(tokens // max((len(_text(example)) for example in examples), default=1), 1)
    return [examples[start : start + size] for start in range(0, len(examples), size)]


@dataclass(frozen=True)
class TokenScores:
    """The scores of a batch's completion tokens, with one entry for each token.

    `top` says whether the token was the model's likeliest, and `owner` is the index of its example.
    `entropy` is that of the model's whole distribution there, or 0 unless it was asked for.
    """

    log_p: Tensor
    top: Tensor
    entropy: Tensor
    owner: Tensor

    def summed(self, values: Tensor) -> Tensor:
        """Add up per-token values for each example."""
        return values.new_zeros(int(self.owner[-1]) + 1).index_add(0, self.owner, values)


class TrainableModel:
    """A language model whose completions can be scored with gradients, for fine-tuning."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]

    def hidden(self, examples: Sequence[PromptCompletion]) -> Tensor:
        ids = _padded(examples, self.model.device)
        states: Tensor = self.model.base_model(ids, use_cache=False).last_hidden_state
        return states

    def score(
        self, examples: Sequence[PromptCompletion], entropy: bool = False, temperature: float = 1.0
    ) -> TokenScores:
        """Score the completions. A long batch's logits are recomputed in the backward pass."""
        stopping.check()
        places = [
            (i, len(e.prompt) - 1 + j, token)
            for i, e in enumerate(examples)
            for j, token in enumerate(e.completion)
        ]
        owner, position, targets = torch.tensor(places, device=self.model.device).T

        def head(states: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            logits = self.model.get_output_embeddings()(states)
            log_p = (logits if temperature == 1 else logits / temperature).log_softmax(-1)
            entropies = -(log_p.exp() * log_p).sum(-1) if entropy else log_p.new_zeros(len(log_p))
            return log_p.gather(1, wanted[:, None])[:, 0], log_p.argmax(-1) == wanted, entropies

        hidden = self.hidden(examples)[owner, position]
        large = len(hidden) > 4 * HEAD_ROWS and hidden.requires_grad
        parts = [
            checkpoint(head, *part, use_reentrant=False) if large else head(*part)
            for part in zip(hidden.split(HEAD_ROWS), targets.split(HEAD_ROWS), strict=True)
        ]
        log_p, top, entropies = map(torch.cat, zip(*parts, strict=True))
        return TokenScores(log_p, top, entropies, owner)

    @torch.no_grad()
    def evaluate(
        self, examples: Sequence[PromptCompletion], temperature: float = 1.0
    ) -> TokenScores:
        """Score any number of examples in batches, with no gradient. The scores are on the CPU."""
        parts = [self.score(part, temperature=temperature) for part in chunks(examples)]
        owner = torch.repeat_interleave(
            torch.tensor([len(example.completion) for example in examples])
        )
        log_p, top, entropy = (
            torch.cat([getattr(part, name) for part in parts]).cpu()
            for name in ("log_p", "top", "entropy")
        )
        return TokenScores(log_p, top, entropy, owner)


class LoraModel(TrainableModel):
    """The frozen model with a new LoRA adapter, initialised from `seed` to change nothing."""

    def __init__(self, frozen: FrozenBlocks, seed: int, rank: int = RANK) -> None:
        shared = frozen.model
        blocks, _, targets = _PARTS[shared.config.model_type]
        gpt2, count = shared.config.model_type == "gpt2", len(getattr(shared.base_model, blocks))
        own, self._config = adapters.lora(shared, seed, rank, targets, range(frozen.depth, count))
        super().__init__(own)
        parts = {blocks: getattr(own.base_model, blocks)[frozen.depth :]}
        self._frozen = frozen
        self._upper = _with_submodules(
            own.base_model, **parts | ({"wpe": _NoPositions()} if gpt2 else {})
        )

    def hidden(self, examples: Sequence[PromptCompletion]) -> Tensor:
        below = self._frozen.states(examples)
        states: Tensor = self._upper(inputs_embeds=below, use_cache=False).last_hidden_state
        return states

    def download(self, label: str, name: str, base: str) -> FileRow:
        """Offer the adapter as a zip whose folder `PeftModel.from_pretrained` opens."""
        return adapters.download(label, name, base, self._config, adapters.lora_weights(self.model))

    def merged(self) -> FrozenBlocks:
        """Merge the adapter into a frozen copy, for further adapters to start from."""
        frozen = copy.copy(self._frozen)
        frozen.model = adapters.merged(self.model)
        return frozen


def _last_run(scorer: Scorer) -> Memo[Any]:
    return Memo(1)


def cached_training(scorer: Scorer, key: Hashable, training: Steps[T]) -> Steps[T]:
    """Run a training, unless it was the model's last one: a new question needs no new training."""
    kept: Memo[T] = loading.derived(scorer, _last_run)
    return (yield from kept.through(key, training))


class ClippedAdamW:
    """AdamW with the gradient's norm clipped."""

    def __init__(
        self, weights: Iterable[Tensor], rate: float, clip: float = 1.0, beta2: float = 0.999
    ) -> None:
        self._weights, self._clip = list(weights), clip
        self._adam = torch.optim.AdamW(self._weights, rate, (0.9, beta2), weight_decay=0.01)
        self._rate = rate

    def step(self, loss: Tensor, share: float = 1.0) -> None:
        """Take one step on the loss, at a `share` of the full learning rate."""
        self._adam.param_groups[0]["lr"] = self._rate * share
        self._adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, self._clip)
        self._adam.step()
