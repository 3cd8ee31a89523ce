"""`MarkovCalibration`, the public class: the paper's layer on token scores of any detector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from backend.core.contract.errors import InputError
from backend.engines.mgt import method
from backend.engines.mgt.method import CalibrationLayer, TextDetector, TokenStats

_DETECTOR = TextDetector(lambda stats: stats["scores"])


def _padded(token_scores: Sequence[ArrayLike]) -> Tensor:
    texts = [torch.tensor(np.asarray(text, dtype=np.float64)) for text in token_scores]
    if not texts or not all(t.ndim == 1 and len(t) and t.isfinite().all() for t in texts):
        raise InputError("token_scores must hold a list of finite numbers for each text.")
    return pad_sequence(texts, batch_first=True, padding_value=torch.nan)


class MarkovCalibration:
    """Lets each token's detection score agree with its neighbours', and discounts the first ones.

    A text is a list of its tokens' scores, such as log-probabilities. Texts may differ in length,
    and should have 40 tokens or more, since the first 30 count for little. `iterations` is the
    number of mean-field updates, and `seed` decides the fit.

    >>> rng = np.random.default_rng(0)
    >>> machine = [True, False] * 10
    >>> texts = [rng.normal(-2 if one else -4, 1, 60) for one in machine]
    >>> calibration = MarkovCalibration().fit(texts, machine)
    >>> high, low = calibration.score([rng.normal(-2, 1, 50), rng.normal(-4, 1, 80)])
    >>> bool(high > low)
    True
    """

    def __init__(self, *, iterations: int = method.ITERATIONS, seed: int = 0) -> None:
        self._layer, self._seed, self._sign = CalibrationLayer(iterations=iterations), seed, 1

    def fit(self, token_scores: Sequence[ArrayLike], machine: ArrayLike) -> Self:
        """Train the field's four weights on half of the texts. The others choose the best epoch."""
        scores, labels = _padded(token_scores), np.asarray(machine)
        kinds = [np.flatnonzero(labels == kind) for kind in (False, True)]
        if not labels.shape == (len(scores),) == (sum(map(len, kinds)),):
            raise InputError("machine must hold True or False for each text.")
        if min(map(len, kinds)) < 2:
            raise InputError("A fit takes two texts by people and two by machines, or more.")
        rng = np.random.default_rng(self._seed)
        order = np.concatenate([rng.permutation(kind) for kind in kinds])

        def part(rows: NDArray[np.intp]) -> tuple[TokenStats, Tensor]:
            return {"scores": scores[rows]}, torch.from_numpy(labels[rows].astype(bool))

        known = scores[order[::2]]
        known = known[~known.isnan()]
        layer = replace(self._layer, low=float(known.min()), high=float(known.max()))
        with torch.enable_grad():
            w, slope = method.fit_coupling(
                _DETECTOR, layer, part(order[::2]), part(order[1::2]), self._seed
            )
        self._layer, self._sign = replace(layer, w=w), 1 if slope >= 0 else -1
        return self

    def score(self, token_scores: Sequence[ArrayLike]) -> NDArray[np.float64]:
        """One score for each text, which is higher for a machine's. It is no probability."""
        if self._layer.w is None:
            raise InputError("The calibration has not been fitted. Call fit first.")
        pooled = _DETECTOR.score({"scores": _padded(token_scores)}, self._layer)
        return np.asarray(self._sign * pooled.numpy())
