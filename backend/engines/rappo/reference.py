"""What the frozen distilgpt2 makes of a pair."""

from collections.abc import Sequence

import numpy as np
import torch

from backend.core import tuning
from backend.core.continuations import Request
from backend.core.language import Scorer
from backend.core.reading.examples import check_length
from backend.core.results import Progress, Steps
from backend.engines.rappo.linear import Features
from backend.engines.rappo.pairs import Pair

AT_ONCE = 24


def encode(scorer: Scorer, pair: Pair) -> list[Request]:
    """The chosen and the rejected answer after their prompt. They are fragments, so have no end."""
    stem = tuple(scorer.encode(pair.prompt))
    both = [Request(stem, tuple(scorer.encode(answer))) for answer in (pair.chosen, pair.rejected)]
    check_length(len(stem) + max(len(answer.tail) for answer in both), scorer.context)
    return both


def margins(reading: tuning.Reading) -> torch.Tensor:
    """Δ of each pair, from its two answers in a row: sums of log-probabilities, not means."""
    totals = reading.summed(reading.log_p)
    return totals[::2] - totals[1::2]


class _Watched(tuning.Trainee):
    """The frozen model, which keeps the mean hidden state of each answer that it reads."""

    means: torch.Tensor

    def hidden(self, examples: Sequence[Request]) -> torch.Tensor:
        whole = [Request(e.stem, (*e.tail, 0)) for e in examples]  # so that the last token is read
        states = super().hidden(whole)
        spans = (row[len(e.stem) :][: len(e.tail)] for row, e in zip(states, examples, strict=True))
        self.means = torch.stack([span.mean(0) for span in spans])
        return states


def features(scorer: Scorer, pairs: Sequence[Pair]) -> Steps[Features]:
    """The fast policy's view of these pairs."""
    model, f, reference = _Watched(scorer.model), [], []
    for start in range(0, len(pairs), AT_ONCE):
        yield Progress(message="Reading the pairs", fraction=start / len(pairs))
        answers = [a for pair in pairs[start : start + AT_ONCE] for a in encode(scorer, pair)]
        with torch.no_grad():
            reference.append(margins(model.read(answers)).cpu())
        f.append((model.means[::2] - model.means[1::2]).cpu())
    return Features(*(np.concatenate(part, dtype=np.float64) for part in (f, reference)))
