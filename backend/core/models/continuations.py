"""log P(continuation | prompt), by the conventions of lm-evaluation-harness.

Requests that start alike are merged into a tree of tokens, so that each shared stretch is computed
once. The last digits of a value depend on which other requests it was scored with.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from backend.core.contract import stopping
from backend.core.contract.errors import InputError, quote
from backend.core.memo import Memo
from backend.core.models import loading, products
from backend.core.models.language import Scorer

# Families known to obey a custom attention mask, and to get their logits from one plain layer.
_BRANCHING = ("llama", "gpt2")
PASS_TOKENS = 384
WORDS = 2048  # of the vocabulary at a time: their logits stay in the processor's cache
KEPT_FROM = 32  # tokens: a common opening this long, such as worked examples, is kept between calls
Ids = tuple[int, ...]
_Past = list[tuple[Tensor, Tensor]]  # each layer's keys and values


@dataclass(frozen=True)
class PromptCompletion:
    """The tokens of a prompt, and of what is scored after it."""

    prompt: Ids
    completion: Ids


def encode(scorer: Scorer, prompt: str, options: Sequence[str]) -> list[PromptCompletion]:
    """Tokenise each option after a prompt that does not end in white space. Nothing is cut.

    For a decoder, the two are tokenised as one string and split at the prompt's own token count.
    """
    tokenizer = scorer.tokenizer
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    stem = tuple(scorer.encode(prompt, framed=True) if prompt else [start])
    requests = []
    for option in options:
        if prompt and not scorer.model.config.is_encoder_decoder:
            tail = scorer.encode(prompt + option, framed=True)[len(stem) :]
        else:
            tail = scorer.encode(option)
        if not tail:
            raise InputError(f"The choice {quote(option.strip())} leaves no token to score.")
        if len(stem) + len(tail) > scorer.context:
            raise InputError(
                f"The prompt and the choice {quote(option.strip(), 20)} are too long: they make "
                f"{len(stem) + len(tail):,} tokens, and the limit is {scorer.context:,}."
            )
        requests.append(PromptCompletion(stem, tuple(tail)))
    return requests


@torch.no_grad()
def log_probabilities(scorer: Scorer, requests: Sequence[PromptCompletion]) -> NDArray[np.float64]:
    """Each request's log-probability, summed over its tail."""
    if requests and scorer.model.config.model_type in _BRANCHING:
        return _branching(scorer, requests)
    tails: dict[Ids, dict[Ids, None]] = {}
    for request in requests:
        tails.setdefault(request.prompt, {})[request.completion] = None
    found = {
        PromptCompletion(stem, tail): value
        for stem, own in tails.items()
        for tail, value in zip(own, _after(scorer.model, stem, list(own)), strict=True)
    }
    return np.array([found[request] for request in requests], dtype=np.float64)


def _after(model: Any, stem: Ids, tails: list[Ids]) -> list[float]:
    """Any model's way: an encoder reads the stem once, and a decoder once for each tail."""
    stopping.check()
    if model.config.is_encoder_decoder:
        read = model.get_encoder()(torch.tensor([stem], device=model.device)).last_hidden_state
        labels = pad_sequence([torch.tensor(tail) for tail in tails], True, -100).to(model.device)
        logits = model(encoder_outputs=(read.expand(len(tails), -1, -1),), labels=labels).logits
        rows = (row[: len(tail)] for row, tail in zip(logits, tails, strict=True))
    else:
        inputs = (torch.tensor([stem + tail[:-1]], device=model.device) for tail in tails)
        rows = (model(ids, use_cache=False).logits[0, len(stem) - 1 :] for ids in inputs)
    return [
        float(row.float().log_softmax(-1)[range(len(tail)), tail].cpu().double().sum())
        for row, tail in zip(rows, tails, strict=True)
    ]


@dataclass
class _Tree:
    """Tokens in depth-first order: node j is seen by the nodes from j up to before `ends[j]`."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    paths: dict[Ids, list[int]] = field(default_factory=dict)

    def grow(self, texts: set[Ids]) -> None:
        last: Ids = ()
        path: list[int] = []
        for text in sorted(texts):
            shared = _common(last, text)
            first = len(self.tokens)
            self.tokens += text[shared:]
            self.depths += range(shared, len(text))
            self.ends += [0] * (len(text) - shared)
            path = self.paths[text] = [*path[:shared], *range(first, len(self.tokens))]
            for node in path:
                self.ends[node] = len(self.tokens)
            last = text


def _common(*texts: Ids) -> int:
    """How many tokens they all start with."""
    pairs = enumerate(zip(min(texts), max(texts), strict=False))
    return next((i for i, (a, b) in pairs if a != b), len(min(texts)))


def _openings(scorer: Scorer) -> Memo[_Past]:
    return Memo(2)


def _branching(scorer: Scorer, requests: Sequence[PromptCompletion]) -> NDArray[np.float64]:
    """Walk the tree a pass at a time, keeping the keys and values of the path still open."""
    model, tree = scorer.model, _Tree()
    tree.grow({request.prompt + request.completion[:-1] for request in requests})
    owner, node, target = np.array(
        [
            (i, *scored)
            for i, r in enumerate(requests)
            for scored in zip(
                tree.paths[r.prompt + r.completion[:-1]][-len(r.completion) :],
                r.completion,
                strict=True,
            )
        ]
    ).T
    ends, first, past = np.array(tree.ends), 0, _Past()
    if (opening := _common(*(request.prompt[:-1] for request in requests))) >= KEPT_FROM:
        kept, key = loading.derived(scorer, _openings), tuple(tree.tokens[:opening])
        past = kept.get(key) or kept.put(key, _forward(model, tree, ends, 0, opening, [])[1])
        first = opening
    log_p = np.zeros(len(node))
    while first < len(ends):
        passes = -(-(len(ends) - first) // PASS_TOKENS)
        end = first + -(-(len(ends) - first) // passes)
        with products.fastest():
            states, past = _forward(model, tree, ends, first, end, past)
            if (here := (first <= node) & (node < end)).any():
                log_p[here] = _read_off(model, states, node[here] - first, target[here])
        first = end
    return np.bincount(owner, log_p).astype(np.float64)


def _read_off(
    model: Any, states: Tensor, rows: NDArray[np.int64], targets: NDArray[np.int64]
) -> NDArray[np.float32]:
    """Each target's log-probability after its row. Rows that score nothing get no logits."""
    needed, place = np.unique(rows, return_inverse=True)
    head, some = model.get_output_embeddings().weight, states[needed]
    totals = torch.stack([linear(some, words).logsumexp(1) for words in head.split(WORDS)])
    chosen = (states[rows] * head[targets]).sum(1)
    return np.asarray((chosen - totals.logsumexp(0)[place]).cpu())


def _forward(
    model: Any, tree: _Tree, ends: NDArray[np.int64], first: int, end: int, past: _Past
) -> tuple[Tensor, _Past]:
    """The last hidden states of the nodes from `first` to `end`, and the past of those after."""
    stopping.check()
    rows = np.arange(first, end)
    columns = np.concatenate([np.flatnonzero(ends[:first] > first), rows])
    visible = torch.from_numpy((columns <= rows[:, None]) & (rows[:, None] < ends[columns]))
    mask = torch.where(visible, 0.0, torch.finfo(model.dtype).min).to(model.device, model.dtype)
    cache = DynamicCache()
    for layer, (keys, values) in enumerate(past):
        cache.update(keys, values, layer)
    states = model.base_model(
        torch.tensor([tree.tokens[first:end]], device=model.device),
        position_ids=torch.tensor([tree.depths[first:end]], device=model.device),
        attention_mask=mask[None, None],
        cache=cache,
        use_cache=True,
    ).last_hidden_state[0]
    needed = np.flatnonzero(ends[columns] > end)
    layers: Any = cache.layers
    return states, [(layer.keys[:, :, needed], layer.values[:, :, needed]) for layer in layers]
