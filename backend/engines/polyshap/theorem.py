"""The paper's Theorem 5.1, live: on paired coalitions, order 2 gives KernelSHAP's values."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.engines.polyshap import method
from backend.engines.polyshap.exact import Enumeration
from backend.engines.polyshap.method import Array, Coalitions, Sample
from backend.engines.polyshap.settings import THEOREM_PAIRS, THEOREM_PLAYERS, Theorem

NETWORK = Source(name="A game played by a small random neural net", kind="simulated")


def _sample(broken: int, rng: np.random.Generator) -> Sample:
    """Pairs side by side. A broken pair's second member is a new coalition of the same size."""
    d = THEOREM_PLAYERS
    sample = method.draw(d, 2 * THEOREM_PAIRS + 2, True, rng)
    order = sample.pairs[1:][rng.permutation(THEOREM_PAIRS)].ravel()
    rows = sample.coalitions[order]
    for pair in range(broken):
        opposite = rows[2 * pair + 1].copy()
        while (rows[2 * pair + 1] == opposite).all():
            rows[2 * pair + 1] = rng.permutation(opposite)
    return Sample(np.concatenate([sample.coalitions[:2], rows]), sample.weights[order - 2])


def run(settings: Theorem, upload: Upload | None) -> Steps[Outcome]:
    """Fit both orders, each by its own least squares, to one sample of one game."""
    yield Progress(message="Fitting")
    d, rng = THEOREM_PLAYERS, np.random.default_rng(settings.seed)
    first, bias, last = rng.normal(size=(d, 16)) / 2, rng.normal(size=16), rng.normal(size=16)

    def game(coalitions: Coalitions) -> Array:
        return np.asarray(np.tanh(coalitions @ first + bias) @ last)

    broken = settings.broken if settings.paired else THEOREM_PAIRS
    sample, exact = _sample(broken, rng), Enumeration(d)
    fits = [method.Estimator(sample, method.choose_terms(d, k, 1, rng)) for k in (1, 2)]
    if not all(fit.determined for fit in fits):
        raise InputError("These subsets do not determine both fits. Try another Seed (seed).")
    one, two = (fit(game(sample.coalitions)) for fit in fits)
    truth = exact(game(exact.coalitions))
    members = ["".join("01"[int(bit)] for bit in row) for row in sample.coalitions[2:]]
    return Outcome(
        metrics={
            "gap": np.abs(one - two).max(),
            "order_1_error": np.square(one - truth).mean(),
            "order_2_error": np.square(two - truth).mean(),
            "broken": broken,
            "pairs": THEOREM_PAIRS,
        },
        tables={
            "values": records(player=range(d), order_1=one, order_2=two, exact=truth),
            "pairs": records(
                first=members[::2], second=members[1::2], broken=np.arange(THEOREM_PAIRS) < broken
            ),
        },
        data=[NETWORK],
    )
