"""What the frozen reference model makes of a pair."""

from collections.abc import Sequence

import numpy as np
import torch

from backend.core.contract.errors import InputError
from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data.reading.examples import check_length, read_examples
from backend.core.models import tuning
from backend.core.models.continuations import PromptCompletion
from backend.core.models.language import Scorer
from backend.engines.rappo.linear_policy import PairFeatures
from backend.engines.rappo.method import Array
from backend.engines.rappo.preferences import PreferencePair
from backend.engines.rappo.spec import EXAMPLE_COLUMNS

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


def read_pairs(
    scorer: Scorer, upload: Upload, settings: ExampleSettings
) -> tuple[list[PreferencePair], list[str]]:
    """Read those of a user's pairs that the model can take, with notes."""

    def build(prompt: str, chosen: str, rejected: str) -> PreferencePair:
        if chosen == rejected:
            raise InputError("its two answers are the same")
        pair = PreferencePair(str(prompt), f" {chosen}", f" {rejected}")
        encode(scorer, [pair])  # refuses a pair that is too long
        return pair

    return read_examples(upload, settings, EXAMPLE_COLUMNS, build, fewest=10)


def margins(scores: tuning.TokenScores, per_token: bool = False) -> torch.Tensor:
    """Each pair's Δ, from the scores of answers in `encode`'s order.

    An answer's tokens are summed, or averaged if the margin is `per_token`.
    """
    log_probabilities = scores.summed(scores.log_p)
    if per_token:
        log_probabilities = log_probabilities / scores.summed(torch.ones_like(scores.log_p))
    return log_probabilities[::2] - log_probabilities[1::2]


def evaluated_margins(model: tuning.TrainableModel, answers: Sequence[PromptCompletion]) -> Array:
    """Each pair's Δ under a model, with no gradient."""
    return np.asarray(margins(model.evaluate(answers)), np.float64)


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
    differences, reference_margins, token_margins = [], [], []
    # Pairs of like length share a pass, since padding costs as much as text.
    lengths = np.array([len(one.prompt + one.completion) for one in encode(scorer, pairs)])
    order = np.argsort(lengths.reshape(-1, 2).max(1), kind="stable")
    for start in range(0, len(pairs), PAIRS_PER_PASS):
        yield Progress(message="Reading the pairs", fraction=start / len(pairs))
        answers = encode(scorer, [pairs[i] for i in order[start : start + PAIRS_PER_PASS]])
        with torch.no_grad():
            scores = model.score(answers)
        reference_margins.append(margins(scores).cpu())
        token_margins.append(margins(scores, per_token=True).cpu())
        differences.append((model.means[::2] - model.means[1::2]).cpu())
    columns = differences, reference_margins, token_margins
    as_given = np.argsort(order)
    return PairFeatures(*(np.concatenate(parts, dtype=np.float64)[as_given] for parts in columns))
