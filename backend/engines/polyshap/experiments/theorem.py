"""`polyshap.theorem`: on paired coalitions, order 2 gives KernelSHAP's values (Theorem 5.1)."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.engines.polyshap import method
from backend.engines.polyshap.complements import complementary_pairs
from backend.engines.polyshap.exact import ExactEnumeration
from backend.engines.polyshap.method import Array, Coalitions, CoalitionSample
from backend.engines.polyshap.outputs import PolyShapPairRow, PolyShapPlayerRow, TheoremOutcome
from backend.engines.polyshap.settings import (
    THEOREM_PAIRS,
    THEOREM_PLAYERS,
    PolyShapTheoremSettings,
)

NETWORK = Source(name="A game played by a small random neural net", kind="simulated")


def _sample(broken: int, rng: np.random.Generator) -> CoalitionSample:
    """Draw pairs, side by side. A broken pair's second coalition has its players shuffled."""
    d = THEOREM_PLAYERS
    sample = method.sample_coalitions(d, 2 * THEOREM_PAIRS + 2, True, rng)
    pairs = complementary_pairs(sample.coalitions)[1:]  # the first is the empty and the full one
    order = pairs[rng.permutation(THEOREM_PAIRS)].ravel()
    rows = sample.coalitions[order]
    for pair in range(broken):
        complement = rows[2 * pair + 1].copy()
        while (rows[2 * pair + 1] == complement).all():
            rows[2 * pair + 1] = rng.permutation(complement)
    return CoalitionSample(np.concatenate([sample.coalitions[:2], rows]), sample.weights[order - 2])


def run(settings: PolyShapTheoremSettings, upload: Upload | None) -> Steps[TheoremOutcome]:
    """Fit both orders, each by its own least squares, to one sample of one game."""
    yield Progress(message="Fitting")
    d, rng = THEOREM_PLAYERS, np.random.default_rng(settings.seed)
    hidden_weights = rng.normal(size=(d, 16)) / 2
    bias = rng.normal(size=16)
    output_weights = rng.normal(size=16)

    def game(coalitions: Coalitions) -> Array:
        return np.asarray(np.tanh(coalitions @ hidden_weights + bias) @ output_weights)

    broken = settings.broken if settings.paired else THEOREM_PAIRS
    sample = _sample(broken, rng)
    estimators = [
        method.PolyShapEstimator(sample, method.choose_terms(d, order, 1, rng)) for order in (1, 2)
    ]
    if not all(estimator.determined for estimator in estimators):
        raise InputError("These coalitions do not determine both fits. Try another Seed (seed).")
    order_1, order_2 = (method.estimate(estimator, game) for estimator in estimators)
    exact = method.estimate(ExactEnumeration(d), game)
    members = ["".join("01"[bit] for bit in row) for row in sample.coalitions[2:].tolist()]
    return Outcome(
        metrics={
            "gap": np.abs(order_1 - order_2).max(),
            "order_1_error": np.square(order_1 - exact).mean(),
            "order_2_error": np.square(order_2 - exact).mean(),
            "broken": broken,
            "pairs": THEOREM_PAIRS,
        },
        tables={
            "values": [
                PolyShapPlayerRow(player=i, order_1=order_1[i], order_2=order_2[i], exact=exact[i])
                for i in range(d)
            ],
            "pairs": [
                PolyShapPairRow(first=members[2 * i], second=members[2 * i + 1], broken=i < broken)
                for i in range(THEOREM_PAIRS)
            ],
        },
        data=[NETWORK],
    )
