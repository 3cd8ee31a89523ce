"""Ways to personalise with no training: a user's history in the prompt, or its label counts."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from backend.core.contract.results import Steps
from backend.core.models import embedding
from backend.core.models.continuations import Ids
from backend.core.models.language import Scorer
from backend.core.models.verbalizer import Verbalizer
from backend.core.stats import pairing
from backend.engines.perfit import method, split_model
from backend.engines.perfit.data import HistoryItem, UserHistory

COMMON_TOKENS = (256, 5000)  # the ids of GPT-2's commonest pieces of words, after its single bytes
RETRIEVED_ITEMS = 3
SHIFT_QUERIES = 8  # a user's shift is a mean over at most so many of their tests


def demonstration(scorer: Scorer, labels: Verbalizer, item: HistoryItem) -> Ids:
    """An item as it stands in a context: its prompt, its label and a line break."""
    return (*item.prompt, labels.tokens[item.label], *scorer.encode("\n"))


def retrieve(scorer: Scorer, labels: Verbalizer, user: UserHistory, count: int) -> Steps[list[Ids]]:
    """For each test, a context: the history's most similar items and labels, the nearest last."""
    vectors = yield from embedding.embed([item.text for item in (*user.tests, *user.history)])
    similarity = vectors[: len(user.tests)] @ vectors[len(user.tests) :].T  # (tests, history)
    demonstrations = [demonstration(scorer, labels, item) for item in user.history]
    nearest = similarity.argsort(1, kind="stable")[:, -count:]
    return [tuple(token for i in row for token in demonstrations[i]) for row in nearest]


def states_in_context(
    scorer: Scorer, contexts: Sequence[Ids], tests: Sequence[HistoryItem]
) -> Tensor:
    """The last state of each test's prompt after its context: (tests, blocks, width)."""
    prompts = [context + item.prompt for context, item in zip(contexts, tests, strict=True)]
    return split_model.last_states(scorer.model, prompts)


class RetrievedContexts:
    """Each user's retrieved contexts and `states_in_context` after them, computed once."""

    def __init__(self, scorer: Scorer, labels: Verbalizer, count: int = RETRIEVED_ITEMS) -> None:
        self._scorer, self._labels, self._count = scorer, labels, count
        self._known: dict[str, tuple[list[Ids], Tensor]] = {}

    def of(self, user: UserHistory) -> Steps[tuple[list[Ids], Tensor]]:
        """A context for each of the user's tests, and the states that follow."""
        if user.name not in self._known:
            contexts = yield from retrieve(self._scorer, self._labels, user, self._count)
            self._known[user.name] = contexts, states_in_context(self._scorer, contexts, user.tests)
        return self._known[user.name]


def shifts(
    scorer: Scorer,
    user: UserHistory,
    contexts: Sequence[Ids],
    with_history: Tensor,
    seed: int,
    strangers: Sequence[Ids] = (),
) -> NDArray[np.float64]:
    """A user's δ-vector, and the control's from random text as long: (2, blocks, width).

    `with_history` is what `states_in_context` gives for the user's tests and these `contexts`.
    Given the `demonstration`s of `strangers`, a third δ-vector has some of those as its context.
    """
    rng = pairing.stream(seed, f"control {user.name}")
    queries = slice(0, None, math.ceil(len(contexts) / SHIFT_QUERIES))
    tests = user.tests[queries]
    random_texts = [  # each keeps its context's closing line break
        (*rng.integers(*COMMON_TOKENS, len(context) - 1).tolist(), context[-1])
        for context in contexts[queries]
    ]
    plain = states_in_context(scorer, [()] * len(tests), tests)
    shifted = [with_history[queries], states_in_context(scorer, random_texts, tests)]
    if strangers:
        drawn = rng.integers(len(strangers), size=(len(tests), RETRIEVED_ITEMS))
        borrowed = [tuple(token for i in row for token in strangers[i]) for row in drawn]
        shifted.append(states_in_context(scorer, borrowed, tests))
    return np.array(
        [method.personalisation_shift(plain, states).cpu().double().numpy() for states in shifted]
    )


def commonest_label(user: UserHistory) -> int:
    """The label that a user's history has most often."""
    return Counter(item.label for item in user.history).most_common(1)[0][0]


def label_log_ratios(
    history: method.History, pooled: method.History, labels: int
) -> NDArray[np.float64]:
    """log p(label | user) − log p(label), which by Bayes' rule adapts a shared model's logits.

    Everyone's counts get one more of each label, and the user's get one item like everyone's.
    """
    own, everyone = (
        np.bincount([item.label for item in items], minlength=labels) for items in (history, pooled)
    )
    usual = (everyone + 1) / (len(pooled) + labels)
    return np.asarray(np.log((own + usual) / (len(history) + 1) / usual))
