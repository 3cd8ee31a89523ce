"""The other ways to personalise: a user's history in the prompt, and a LoRA for each user."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from backend.core.contract.results import Steps
from backend.core.models import embedding
from backend.core.models.continuations import Ids, PromptCompletion
from backend.core.models.language import Scorer
from backend.core.models.tuning import ClippedAdamW, LoraModel, chunks
from backend.core.models.verbalizer import Verbalizer
from backend.core.stats import pairing
from backend.engines.perfit import editing, method
from backend.engines.perfit.data import Example, User

COMMON_TOKENS = (256, 5000)  # GPT-2's commonest pieces of words, after its single bytes
QUERIES = 8  # of each user, for their shift


def retrieved(scorer: Scorer, labels: Verbalizer, user: User, count: int) -> Steps[list[Ids]]:
    """For each test: the most similar items of the history with their labels, the nearest last."""
    vectors = yield from embedding.embed([e.text for e in (*user.tests, *user.history)])
    similar = vectors[: len(user.tests)] @ vectors[len(user.tests) :].T
    told = [(*e.prompt, labels.tokens[e.label], *scorer.encode("\n")) for e in user.history]
    return [
        sum((told[i] for i in row), ()) for row in similar.argsort(1, kind="stable")[:, -count:]
    ]


def after(scorer: Scorer, openings: Sequence[Ids], tests: Sequence[Example]) -> Tensor:
    """The last states, by block, of each test's prompt after its opening."""
    prompts = [opening + e.prompt for opening, e in zip(openings, tests, strict=True)]
    return editing.last_states(scorer.model, prompts)


def shifts(
    scorer: Scorer, user: User, openings: Sequence[Ids], told: Tensor, seed: int
) -> NDArray[np.float64]:
    """(History, random text as long) x blocks x width. `told` is `after` the `openings`."""
    rng, some = (
        pairing.stream(seed, f"control {user.name}"),
        slice(0, None, -(-len(openings) // QUERIES)),
    )
    noise = [
        (*rng.integers(*COMMON_TOKENS, len(one) - 1).tolist(), one[-1]) for one in openings[some]
    ]
    plain, control = (
        after(scorer, given, user.tests[some]) for given in ([()] * len(noise), noise)
    )
    return np.array(
        [method.shift(plain, moved).cpu().double().numpy() for moved in (told[some], control)]
    )


def lora_states(model: LoraModel, prompts: Sequence[Ids]) -> Tensor:
    """The final state of each prompt's last token."""
    found = []
    for part in chunks([PromptCompletion(prompt, (0,)) for prompt in prompts]):
        found.append(model.hidden(part)[range(len(part)), [len(one.prompt) - 1 for one in part]])
    return torch.cat(found)


def train_lora(
    model: LoraModel,
    labels: Verbalizer,
    examples: Sequence[Example],
    rate: float,
    steps: int,
    seed: int,
) -> Iterator[None]:
    """On the batches that an edit gets, with the same clipping and schedule."""
    optimiser = ClippedAdamW(model.weights, rate, editing.CLIP)
    batches = pairing.batches(len(examples), editing.BATCH, seed)
    for step, rows in zip(range(steps), batches, strict=False):
        logits = labels.logits(lora_states(model, [examples[row].prompt for row in rows]))
        wanted = torch.tensor([examples[row].label for row in rows], device=logits.device)
        optimiser.step(cross_entropy(logits, wanted), 1 - step / steps)
        yield
