"""`npsq_scores`, the public function: NPSQ from log-probabilities that any model gave."""

import numpy as np
from numpy.typing import ArrayLike

from backend.core.contract.errors import InputError
from backend.engines.npsq import method


def npsq_scores(with_question: ArrayLike, without_question: ArrayLike) -> method.Array:
    """Each choice's normalised probability shift by the question. The highest is the answer.

    Both arguments hold each choice's log-probability, summed over its tokens: after the whole
    prompt, and after the prompt with the question left out. They may have any one shape, such as
    (questions, choices). A choice that is certain without the question gets −∞.

    >>> npsq_scores([-2.0, -1.0], [-8.0, -1.25]).tolist()  # the likelier choice owes it less
    [0.75, 0.2]
    """
    lq, l0 = (np.asarray(one, dtype=np.float64) for one in (with_question, without_question))
    if lq.shape != l0.shape:
        raise InputError(f"The two arguments must have one shape, not {lq.shape} and {l0.shape}.")
    if not (np.isfinite([lq, l0]).all() and (np.maximum(lq, l0) <= 0).all()):
        raise InputError("Log-probabilities must be finite, and at most 0.")
    return method.npsq(lq.ravel(), l0.ravel()).reshape(lq.shape)
