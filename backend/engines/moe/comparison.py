"""Scores the policies of the claim check. An item is a question, and a batch of them is a group."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from backend.core.contract.results import Progress, Steps
from backend.core.models.language import Scorer
from backend.core.stats import pairing
from backend.core.stats.design import Design, Metric, Scores
from backend.core.stats.scorebook import Options, Scorebook, ScoreRequest
from backend.engines.moe import expert_times, findings, method, questions, timing
from backend.engines.moe.questions import TaskQuestion
from backend.engines.moe.rules import RoutingRule

GAMMA, DEVICES = 1.5, 8
POLICIES = {
    findings.TOKEN_DROP: "score",
    findings.BY_ORDER: "order",
    findings.AT_RANDOM: "random",
    findings.EXPANDED_DROP: "expanded",
}


class QuestionMeasure(IntEnum):
    """What is measured of a question. It gets an equal share of its batch's times and load."""

    RIGHT = 0
    RIGHT_BY_LENGTH = 1  # when each choice's log-probability is divided by its characters
    LOG_SHARE = 2  # the right choice's share of all choices' probability, as a logarithm
    LOSS = 3  # of the right choice, summed over its tokens
    TOKENS = 4  # of the right choice
    TIME = 5  # of the slowest device
    TIME_ON_32 = 6  # with a device for each expert
    TIME_ON_ONE = 7
    LOAD = 8  # of the busiest device


def in_batches(items: Sequence[int], size: int, seed: int, metric: Metric) -> Design:
    """The design in which every `size` questions in a row share their capacities."""
    groups = [f"batch {i // size + 1:02}" for i in range(len(items))]
    return Design(seeds=[seed], items=items, groups=groups, metric=metric)


def _rule(name: str, options: Options) -> RoutingRule:
    if name == findings.NO_CAP:
        return RoutingRule()
    return RoutingRule(GAMMA, POLICIES[name], DEVICES, renormalise=bool(options["renormalise"]))


class PolicyScorer:
    """Answers each batch once, under all of `tried`: each policy's choices of its options."""

    def __init__(
        self,
        model: Scorer,
        asked: Sequence[TaskQuestion],
        tried: Mapping[str, Sequence[Options]],
        batch_size: int,
        folder: Path | None = None,
    ) -> None:
        self._model, self._asked = model, asked
        self._rules = [_rule(name, options) for name in tried for options in tried[name]]
        self.passes = Scorebook(self._run_batch, folder, batch_size)

    def measures(self, request: ScoreRequest) -> Steps[Scores]:
        """One policy's measures, as (questions, measures)."""
        one_device = request.method == findings.ONE_DEVICE
        rule = _rule(findings.NO_CAP if one_device else request.method, request.options)
        (by_rule,) = yield from self.passes.scores("every rule", [request.seed], request.items, {})
        rows: Scores = by_rule[:, self._rules.index(rule)].copy()
        if one_device:
            rows[:, QuestionMeasure.TIME] = rows[:, QuestionMeasure.TIME_ON_ONE]
        return rows

    def _run_batch(self, request: ScoreRequest) -> Steps[Scores]:
        yield Progress(message="Answering questions")
        batch = [self._asked[item] for item in request.items]
        seed = int(pairing.stream(request.seed, str(request.items)).integers(2**32))
        answered = questions.answer(self._model, batch, self._rules, seed)
        work = [timing.count_work(kept, DEVICES) for kept in answered.kept]
        costs = np.array(
            [
                *(
                    [expert_times.slowest_device(w.loads, n) for w in work]
                    for n in (DEVICES, 32, 1)
                ),
                [method.straggler_loads(w.computed).sum() for w in work],
            ]
        )
        rows = []
        for item, scores, lengths in zip(
            batch, answered.log_probabilities, answered.lengths, strict=True
        ):
            by_length = scores / [len(choice) for choice in item.choices]
            quality = [
                scores.argmax(1) == item.answer,
                by_length.argmax(1) == item.answer,
                log_softmax(scores, 1)[:, item.answer],
                -scores[:, item.answer],
                np.full(len(scores), lengths[item.answer]),
            ]
            rows.append(np.array([*quality, *costs / len(batch)]).T)
        return np.array(rows)
