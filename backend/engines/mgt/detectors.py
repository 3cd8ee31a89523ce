"""From a text to token scores, and the calibration that ships for each detector."""

import functools
import json
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backend.core.language import TokenScores
from backend.engines.mgt.method import Calibration
from backend.engines.mgt.spec import PAPER

FITTED = PAPER.assets / "calibration.json"
MIN_TOKENS = 40  # the position weight all but ignores the first 30


def tidy(text: str) -> str:
    """Collapse white space, so that line ends and wrapping cannot change a score."""
    return " ".join(text.split())


def detector_scores(tokens: TokenScores, detector: str) -> Tensor:
    """One score per token, at most 0. Higher means more predictable."""
    if detector == "log-rank":
        return torch.from_numpy(-np.log(tokens.rank))
    return torch.from_numpy(-tokens.entropy if detector == "entropy" else tokens.log_p)


@functools.cache
def _fitted() -> dict[str, Any]:
    return dict(json.loads(FITTED.read_text(encoding="utf-8"))["detectors"])


def calibration(detector: str) -> Calibration:
    """The parameters that `train.py` fitted."""
    return Calibration(**_fitted()[detector]["calibration"])


def reference(detector: str, iterations: int | None) -> dict[str, list[float]]:
    """Every fifth percentile of the human and the machine reference scores. None means raw."""
    return dict(_fitted()[detector]["reference"]["raw" if iterations is None else str(iterations)])
