"""PolySHAP on a sentence: the words are the players, and a sentiment model is the game."""

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import sentiment
from backend.engines.polyshap import options
from backend.engines.polyshap.method import Array
from backend.engines.polyshap.planning import Fit, Request
from backend.engines.polyshap.settings import Sentence

BATCH_TOKENS = 512
PREVIEW = 4  # coalitions per word


def run(settings: Sentence, upload: Upload | None) -> Steps[Outcome]:
    """Show a rough answer from a few coalitions, and then spend the budget."""
    words = settings.text.split()
    if not words:
        raise InputError("Type a sentence (text) to explain.")
    if len(words) > config.FEATURES.value:
        config.FEATURES.check(len(words), f"Each word is a feature, so a text of {len(words):,}")
    request = options.request(settings)
    fits = [request.plan(len(words))]
    if len(fits[0].coalitions) > 4 * PREVIEW * len(words):
        fits.insert(0, Request(PREVIEW * len(words), seed=request.seed).plan(len(words)))
    judge = yield from sentiment.load()
    pieces = [judge.encode(word) for word in words]
    judge.check_length(tokens := sum(map(len, pieces)))
    masked = settings.absent == "mask"
    gaps = [[judge.tokenizer.mask_token_id] * len(piece) * masked for piece in pieces]
    step, total = max(1, BATCH_TOKENS // (tokens + 2)), sum(len(fit.coalitions) for fit in fits)
    done, outcome = 0, None
    for fit in fits:
        values = np.empty(len(fit.coalitions))
        by_length = np.argsort(fit.coalitions.sum(1), kind="stable")  # so that little is padded
        for first in range(0, len(values), step):
            yield Progress(message="Asking the model", fraction=done / total, partial=outcome)
            some = by_length[first : first + step]
            texts = [
                [t for i, present in enumerate(row) for t in (pieces if present else gaps)[i]]
                for row in fit.coalitions[some]
            ]
            values[some], done = judge.log_odds(texts), done + len(some)
        outcome = _outcome(settings, words, fit, values)
    assert outcome is not None
    return outcome


def _outcome(settings: Sentence, words: list[str], fit: Fit, values: Array) -> Outcome:
    shares, whole = fit(values), values[fit.coalitions.all(1)][0]
    ours = settings.text == Sentence().text
    return Outcome(
        metrics={
            "prediction": whole,
            "probability": 1 / (1 + np.exp(-whole)),
            "base_value": values[0],
            "order": fit.order,
            "coalitions": len(values),
        },
        tables={
            "attributions": records(position=range(len(words)), word=words, value=shares),
            "interactions": options.strongest(fit.interactions(values), words),
            "output": [{"name": "log-odds of a positive review"} | options.describe(fit)],
        },
        data=[Source(name="The sentence", kind="model-written" if ours else "user")],
    )
