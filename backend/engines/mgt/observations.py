"""Scores the two observations that motivate the method, as gaps between tokens' scores."""

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.stats.design import Scores
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.mgt import findings
from backend.engines.mgt.corpus import ScoredCorpus
from backend.engines.mgt.detectors import DETECTORS
from backend.engines.mgt.fitting import LabelledBatch
from backend.engines.mgt.measures import UNSTABLE_TOKENS
from backend.engines.mgt.method import START

TOKEN_SCORES = ("likelihood", "log-rank", "entropy")
FAR = 20
# Each method's distance between two tokens, and the positions at which the first of them may be.
_GAPS = {
    findings.ADJACENT: (1, slice(UNSTABLE_TOKENS, None)),
    findings.DISTANT: (FAR, slice(UNSTABLE_TOKENS, None)),
    findings.EARLY: (1, slice(UNSTABLE_TOKENS)),
    findings.LATER: (1, slice(int(START), None)),
}


def mean_gaps(texts: ScoredCorpus, request: ScoreRequest) -> Steps[Scores]:
    """Each text's mean gap, as (texts, kinds of token score)."""
    yield Progress(message="Measuring gaps between tokens' scores")
    batch = LabelledBatch.of([texts[item] for item in request.items]).batch
    scores = np.stack([DETECTORS[name].token_scores(batch).numpy() for name in TOKEN_SCORES], 1)
    if request.method.endswith(findings.SMOOTHED):
        scores = (scores[..., 1:] + scores[..., :-1]) / 2
    distance, positions = _GAPS[request.method.removesuffix(findings.SMOOTHED)]
    gaps = np.abs(scores[..., distance:] - scores[..., :-distance])
    return np.asarray(np.nanmean(gaps[..., positions], -1))
