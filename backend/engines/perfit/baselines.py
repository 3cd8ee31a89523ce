"""The other ways to personalise: a user's history in the prompt, and a LoRA for each user."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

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
from backend.engines.perfit import method, split_model
from backend.engines.perfit.data import HistoryItem, UserHistory

COMMON_TOKENS = (256, 5000)  # the ids of GPT-2's commonest pieces of words, after its single bytes
SHIFT_QUERIES = 8  # a user's shift is a mean over at most so many of their tests


def retrieve(scorer: Scorer, labels: Verbalizer, user: UserHistory, count: int) -> Steps[list[Ids]]:
    """For each test, a context: the history's most similar items and labels, the nearest last."""
    vectors = yield from embedding.embed([item.text for item in (*user.tests, *user.history)])
    similarity = vectors[: len(user.tests)] @ vectors[len(user.tests) :].T  # (tests, history)
    demonstrations = [
        (*item.prompt, labels.tokens[item.label], *scorer.encode("\n")) for item in user.history
    ]
    nearest = similarity.argsort(1, kind="stable")[:, -count:]
    return [tuple(token for i in row for token in demonstrations[i]) for row in nearest]


def states_in_context(
    scorer: Scorer, contexts: Sequence[Ids], tests: Sequence[HistoryItem]
) -> Tensor:
    """The last state of each test's prompt after its context: (tests, blocks, width)."""
    prompts = [context + item.prompt for context, item in zip(contexts, tests, strict=True)]
    return split_model.last_states(scorer.model, prompts)


def shifts(
    scorer: Scorer, user: UserHistory, contexts: Sequence[Ids], with_history: Tensor, seed: int
) -> NDArray[np.float64]:
    """A user's δ-vector, and the control's from random text as long: (2, blocks, width).

    `with_history` is what `states_in_context` gives for the user's tests and these `contexts`.
    """
    rng = pairing.stream(seed, f"control {user.name}")
    queries = slice(0, None, math.ceil(len(contexts) / SHIFT_QUERIES))
    tests = user.tests[queries]
    random_texts = [  # each keeps its context's closing line break
        (*rng.integers(*COMMON_TOKENS, len(context) - 1).tolist(), context[-1])
        for context in contexts[queries]
    ]
    plain = states_in_context(scorer, [()] * len(tests), tests)
    with_random_text = states_in_context(scorer, random_texts, tests)
    return np.array(
        [
            method.personalisation_shift(plain, states).cpu().double().numpy()
            for states in (with_history[queries], with_random_text)
        ]
    )


def lora_states(model: LoraModel, prompts: Sequence[Ids]) -> Tensor:
    """The final state of each prompt's last token."""
    states = []
    for part in chunks([PromptCompletion(prompt, (0,)) for prompt in prompts]):
        last = [len(example.prompt) - 1 for example in part]
        states.append(model.hidden(part)[range(len(part)), last])
    return torch.cat(states)


def train_lora(
    model: LoraModel,
    labels: Verbalizer,
    history: Sequence[HistoryItem],
    learning_rate: float,
    steps: int,
    seed: int,
) -> Iterator[None]:
    """Train a LoRA on the batches that an edit gets, with the same clipping and schedule."""
    optimiser = ClippedAdamW(model.weights, learning_rate, method.GRADIENT_CLIP)
    batches = pairing.batches(len(history), method.BATCH_SIZE, seed)
    for step, indices in enumerate(islice(batches, steps)):
        logits = labels.logits(lora_states(model, [history[i].prompt for i in indices]))
        targets = torch.tensor([history[i].label for i in indices], device=logits.device)
        optimiser.step(cross_entropy(logits, targets), 1 - step / steps)
        yield
