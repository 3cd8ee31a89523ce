"""The claim check's scorer: train a method on a draw of intents, and measure each test request.

A request's row holds `MEASURES` numbers for each length of filler at which it is read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from backend.core.contract.results import Progress, Steps
from backend.core.memo import Memo
from backend.core.models import packing
from backend.core.models.language import Scorer
from backend.core.stats.design import Design, mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.prefix_memory import data, few_shot
from backend.engines.prefix_memory.data import IntentTask
from backend.engines.prefix_memory.findings import (
    LONG_PREFIX,
    LORA,
    MEMORY,
    PREFIX,
    RANDOM_PREFIX,
    UNTRAINED,
)
from backend.engines.prefix_memory.tuners import LORA_RANK, LoraTuner, MemoryTuner, Tuner

# Whether the answer is right, the right intent's probability, and the prefix's share of attention.
MEASURES = 3
RIGHT, PROBABILITY, SHARE = range(MEASURES)
RIGHT_AFTER_FILLER = RIGHT - MEASURES  # after the longest filler, counted from the row's end
PREFIXES = {PREFIX: (32, "text"), LONG_PREFIX: (96, "text"), RANDOM_PREFIX: (32, "random")}
INTENTS, SHOTS, TESTED, MOST_WORDS = 6, 4, 60, 10


def banking_task(scorer: Scorer, seed: int, tuning: bool = False) -> IntentTask:
    """A seed's draw of intents and short requests. For `tuning`, none is from the test file."""
    return data.banking(
        scorer, SHOTS, seed, TESTED, count=INTENTS, most_words=MOST_WORDS, tuning=tuning
    )


def on_draws(seeds: Sequence[int], tested: int) -> Design:
    """The design in which each seed draws its own examples, and this many requests to test."""
    return Design(seeds=seeds, items=range(tested), fresh_items=True, metric=mean_of(RIGHT))


@dataclass(frozen=True)
class _Draw:
    task: IntentTask
    hint: Tensor


class HintedMethods:
    """Trains each method after the same hint, on the task that `draw` gives for a seed.

    Every method is tested with no filler, and then after each of its `fillers`, in tokens.
    """

    def __init__(
        self,
        scorer: Scorer,
        draw: Callable[[int], IntentTask],
        steps: int,
        fillers: Mapping[str, Sequence[int]],
        rank: int = LORA_RANK,
    ) -> None:
        self._rank = rank
        self._scorer, self._draw, self._steps, self._fillers = scorer, draw, steps, fillers
        self._draws: Memo[_Draw] = Memo(16)

    def _drawn(self, seed: int) -> _Draw:
        if known := self._draws.get(seed):
            return known
        task = self._draw(seed)
        return self._draws.put(seed, _Draw(task, few_shot.hint_of(self._scorer, task)))

    def task(self, seed: int) -> IntentTask:
        """The intents and examples that this seed draws."""
        return self._drawn(seed).task

    def filler_lengths(self, name: str) -> tuple[int, ...]:
        """The lengths of filler after which a method is tested, in the order of its measures."""
        return (0, *self._fillers.get(name, ()))

    def _new_tuner(self, name: str, seed: int) -> Tuner:
        model, drawn = self._scorer.model, self._drawn(seed)
        if name == MEMORY:
            return MemoryTuner(model, "elu", hint=drawn.hint)
        if name == LORA:
            return LoraTuner(model, seed, drawn.hint, self._rank)
        if name == UNTRAINED:
            return Tuner(model, drawn.hint)
        return few_shot.new_prefix(self._scorer, drawn.task, *PREFIXES[name], seed, drawn.hint)

    def measures(self, request: ScoreRequest) -> Steps[NDArray[np.float64]]:
        """Train one method with one seed, and give a row of measures for each test request."""
        name, seed = request.method, request.seed
        task, tuner = self.task(seed), self._new_tuner(name, seed)
        if tuner.weights:
            rate = request.options[few_shot.RATE]
            for _ in few_shot.train(tuner, task, rate, self._steps, seed, few_shot.EQUAL_HINTS):
                yield Progress(message=f"Training “{name}”")
        task = replace(task, test=[task.test[i] for i in request.items])
        lengths, columns = self.filler_lengths(name), []
        filler = data.filler(self._scorer)[: max(lengths)]
        past = tuner.past_of(filler) if filler else tuner.past
        for length in lengths:
            yield Progress(message=f"Testing “{name}”")
            columns.append(_measure(tuner, task, past, length))
        return torch.cat(columns, 1).double().numpy()


@torch.no_grad()
def _measure(tuner: Tuner, task: IntentTask, past: Tensor, filler: int) -> Tensor:
    """The measures of each test request after so many tokens of filler: (requests, measures)."""
    prompts, past = [example.prompt for example in task.test], past[: len(tuner.past) + filler]
    traces = [
        tuner.trace(prompts[part], past, [filler] * len(prompts[part]))
        for part in packing.parts(prompts)
    ]
    logits = task.labels.logits(torch.cat([trace.states for trace in traces])).cpu()
    labels = torch.tensor([example.label for example in task.test])
    probability = logits.softmax(1).gather(1, labels[:, None])[:, 0]
    share = torch.cat([trace.prefix_share.mean(0) for trace in traces]).cpu()
    return torch.stack([(logits.argmax(1) == labels).float(), probability, share], 1)
