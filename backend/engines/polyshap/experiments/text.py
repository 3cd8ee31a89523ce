"""`polyshap.text`: a sentence's words are the players, and a sentiment model is the game."""

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.contract.numerals import number
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.models import sentiment
from backend.engines.polyshap import reporting
from backend.engines.polyshap.method import Array, Coalitions, ShapleyEstimator
from backend.engines.polyshap.outputs import PolyShapWordRow, TextOutcome
from backend.engines.polyshap.planning import EstimatorRequest
from backend.engines.polyshap.settings import PolyShapTextSettings

BATCH_TOKENS = 512
PREVIEW_COALITIONS_PER_WORD = 4


def run(settings: PolyShapTextSettings, upload: Upload | None) -> Steps[TextOutcome]:
    """Show a rough answer from a few coalitions, and then spend the budget."""
    words = settings.text.split()
    if not words:
        raise InputError("Sentence (text) is empty. Type one to explain.")
    if len(words) > config.FEATURES.value:
        config.FEATURES.check(
            len(words), f"Each word is a feature, so a text of {number(len(words))}"
        )
    request = EstimatorRequest.from_settings(settings)
    estimators = [request.plan(len(words))]
    preview_budget = PREVIEW_COALITIONS_PER_WORD * len(words)
    if len(estimators[0].coalitions) > 4 * preview_budget:
        estimators.insert(0, EstimatorRequest(preview_budget, seed=request.seed).plan(len(words)))

    classifier = yield from sentiment.load()
    if_present = [classifier.encode(word) for word in words]
    token_count = sum(map(len, if_present))
    classifier.check_length(token_count)
    replacement = [classifier.tokenizer.mask_token_id] if settings.absent == "mask" else []
    if_absent = [replacement * len(tokens) for tokens in if_present]

    def tokens_of(coalition: Coalitions) -> list[int]:
        pieces = (if_present[i] if present else if_absent[i] for i, present in enumerate(coalition))
        return [token for piece in pieces for token in piece]

    batch_size = max(1, BATCH_TOKENS // (token_count + 2))
    done, total = 0, sum(len(estimator.coalitions) for estimator in estimators)
    outcome: TextOutcome | None = None
    for estimator in estimators:
        coalitions = estimator.coalitions
        values = np.empty(len(coalitions))
        by_length = np.argsort(coalitions.sum(1), kind="stable")  # so that little is padded
        for first in range(0, len(values), batch_size):
            yield Progress(message="Asking the model", fraction=done / total, partial=outcome)
            batch = by_length[first : first + batch_size]
            values[batch] = classifier.log_odds([tokens_of(row) for row in coalitions[batch]])
            done += len(batch)
        outcome = _outcome(settings, words, estimator, values)
    assert outcome is not None
    return outcome


def _outcome(
    settings: PolyShapTextSettings, words: list[str], estimator: ShapleyEstimator, values: Array
) -> TextOutcome:
    shapley = estimator(values).tolist()
    log_odds = values[estimator.coalitions.all(1)][0]
    is_default = settings.text == PolyShapTextSettings().text
    return Outcome(
        metrics={
            "prediction": log_odds,
            "probability": 1 / (1 + np.exp(-log_odds)),
            "base_value": values[0],
            "order": estimator.order,
            "coalitions": len(values),
        },
        tables={
            "attributions": [
                PolyShapWordRow(position=i, word=word, value=shapley[i])
                for i, word in enumerate(words)
            ],
            "interactions": reporting.strongest_interactions(estimator.interactions(values), words),
            "output": [reporting.output_row("log-odds of a positive review", estimator)],
        },
        data=[Source(name="The sentence", kind="model-written" if is_default else "user")],
    )
