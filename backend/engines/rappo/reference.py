"""What the frozen distilgpt2 makes of a pair."""

from collections.abc import Sequence

import numpy as np
import torch

from backend.core.contract.results import Progress, Steps
from backend.core.data.reading.examples import check_length
from backend.core.models import tuning
from backend.core.models.continuations import PromptCompletion
from backend.core.models.language import Scorer
from backend.engines.rappo.linear import Features
from backend.engines.rappo.pairs import Pair

AT_ONCE = 24


def encode(scorer: Scorer, pair: Pair) -> list[PromptCompletion]:
    """The chosen and the rejected answer after their prompt. They are fragments, so have no end."""
    stem = tuple(scorer.encode(pair.prompt))
    both = [
        PromptCompletion(stem, tuple(scorer.encode(answer)))
        for answer in (pair.chosen, pair.rejected)
    ]
    check_length(len(stem) + max(len(answer.completion) for answer in both), scorer.context)
    return both


def margins(reading: tuning.TokenScores) -> torch.Tensor:
    """Δ of each pair, from its two answers in a row: sums of log-probabilities, not means."""
    totals = reading.summed(reading.log_p)
    return totals[::2] - totals[1::2]


class _Watched(tuning.TrainableModel):
    """The frozen model, which keeps the mean hidden state of each answer that it reads."""

    means: torch.Tensor

    def hidden(self, examples: Sequence[PromptCompletion]) -> torch.Tensor:
        whole = [
            PromptCompletion(e.prompt, (*e.completion, 0)) for e in examples
        ]  # so that the last token is read
        states = super().hidden(whole)
        spans = (
            row[len(e.prompt) :][: len(e.completion)]
            for row, e in zip(states, examples, strict=True)
        )
        self.means = torch.stack([span.mean(0) for span in spans])
        return states


def features(scorer: Scorer, pairs: Sequence[Pair]) -> Steps[Features]:
    """The fast policy's view of these pairs."""
    model, f, reference = _Watched(scorer.model), [], []
    for start in range(0, len(pairs), AT_ONCE):
        yield Progress(message="TokenScores the pairs", fraction=start / len(pairs))
        answers = [a for pair in pairs[start : start + AT_ONCE] for a in encode(scorer, pair)]
        with torch.no_grad():
            reference.append(margins(model.score(answers)).cpu())
        f.append((model.means[::2] - model.means[1::2]).cpu())
    return Features(*(np.concatenate(part, dtype=np.float64) for part in (f, reference)))
