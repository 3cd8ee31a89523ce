"""Items through a language model: lq and l0 for every choice, with nothing scored twice."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backend.core.models import continuations
from backend.core.models.continuations import PromptCompletion
from backend.core.models.language import Scorer
from backend.engines.npsq import method
from backend.engines.npsq.method import Array, Prompts

Known = dict[PromptCompletion, float]


@dataclass(frozen=True)
class Scored:
    """An item's choices, with and without the question."""

    prompts: Prompts
    lq: Array
    l0: Array

    @cached_property
    def scores(self) -> dict[str, Array]:
        """Each way to rank the choices."""
        return method.scores(self.lq, self.l0, self.prompts.continuations)

    @cached_property
    def picks(self) -> dict[str, list[int]]:
        """Each score's top choice, and then any that tie with it."""
        return {name: method.best(score) for name, score in self.scores.items()}

    @cached_property
    def blind(self) -> dict[str, Array]:
        """The two usual scores without the question."""
        lengths = method.lengths(self.prompts.continuations)
        return {"likelihood": self.l0, "normalised": self.l0 / lengths}

    def sensitive(self, score: str) -> bool:
        """Whether a usual score's pick is owed more to the choices than to the question."""
        return method.choice_sensitive(self.scores[score], self.blind[score])


@dataclass(frozen=True)
class Encoded:
    """An item that the model can read whole."""

    prompts: Prompts
    requests: tuple[PromptCompletion, ...]

    def scored(self, known: Known) -> Scored:
        """Look up its log-probabilities."""
        lq, l0 = np.reshape([known[request] for request in self.requests], (2, -1))
        return Scored(self.prompts, lq, l0)


def encode(scorer: Scorer, prompts: Prompts) -> Encoded:
    """Tokenise both prompts with every choice, or raise `InputError`."""
    asked, blind = (
        continuations.encode(scorer, prompt, prompts.continuations)
        for prompt in (prompts.asked, prompts.blind)
    )
    return Encoded(prompts, (*asked, *blind))


def score(scorer: Scorer, items: Iterable[Encoded], known: Known) -> Known:
    """The log-probabilities of these items. Only those that are not yet `known` are computed."""
    wanted = dict.fromkeys(request for item in items for request in item.requests)
    new = [request for request in wanted if request not in known]
    found = dict(zip(new, continuations.log_probabilities(scorer, new).tolist(), strict=True))
    return {request: known[request] for request in wanted if request in known} | found
