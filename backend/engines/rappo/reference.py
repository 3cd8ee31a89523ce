"""What the frozen distilgpt2, the reference model, makes of a pair."""

from collections.abc import Sequence

import numpy as np
import torch

from backend.core.contract.results import Progress, Steps
from backend.core.data.reading.examples import check_length
from backend.core.models import tuning
from backend.core.models.continuations import PromptCompletion
from backend.core.models.language import Scorer
from backend.engines.rappo.linear_policy import PairFeatures
from backend.engines.rappo.preferences import PreferencePair

PAIRS_PER_PASS = 24


def encode(scorer: Scorer, pairs: Sequence[PreferencePair]) -> list[PromptCompletion]:
    """Each pair's chosen answer and then its rejected one. As fragments, they get no end token."""
    answers = []
    for pair in pairs:
        prompt = tuple(scorer.encode(pair.prompt))
        chosen, rejected = tuple(scorer.encode(pair.chosen)), tuple(scorer.encode(pair.rejected))
        check_length(len(prompt) + max(len(chosen), len(rejected)), scorer.context)
        answers += [PromptCompletion(prompt, chosen), PromptCompletion(prompt, rejected)]
    return answers


def margins(scores: tuning.TokenScores) -> torch.Tensor:
    """Each pair's Δ, from the scores of answers in `encode`'s order. Tokens are summed."""
    log_probabilities = scores.summed(scores.log_p)
    return log_probabilities[::2] - log_probabilities[1::2]


class _MeanStateRecorder(tuning.TrainableModel):
    """The frozen model, which keeps the mean hidden state of each answer that it scores."""

    means: torch.Tensor  # (answers, width)

    def hidden(self, examples: Sequence[PromptCompletion]) -> torch.Tensor:
        # Scoring never reads an answer's last token, so one more token is put after it.
        extended = [PromptCompletion(one.prompt, (*one.completion, 0)) for one in examples]
        states = super().hidden(extended)
        answer_states = (
            row[len(example.prompt) :][: len(example.completion)]
            for row, example in zip(states, examples, strict=True)
        )
        self.means = torch.stack([answer.mean(0) for answer in answer_states])
        return states


def features(scorer: Scorer, pairs: Sequence[PreferencePair]) -> Steps[PairFeatures]:
    """Compute what the linear policy knows of these pairs."""
    model = _MeanStateRecorder(scorer.model)
    differences, reference_margins = [], []
    for start in range(0, len(pairs), PAIRS_PER_PASS):
        yield Progress(message="Reading the pairs", fraction=start / len(pairs))
        answers = encode(scorer, pairs[start : start + PAIRS_PER_PASS])
        with torch.no_grad():
            reference_margins.append(margins(model.score(answers)).cpu())
        differences.append((model.means[::2] - model.means[1::2]).cpu())
    return PairFeatures(
        np.concatenate(differences, dtype=np.float64),
        np.concatenate(reference_margins, dtype=np.float64),
    )
