"""Fit the calibration of every detector on DetectRL: `python -m backend.engines.mgt.train`.

Needs PAPERPLAY_DATA_DIR. Only parameters and percentiles are written, nothing of any one text.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from backend.core import language, stats
from backend.core.results import finish
from backend.engines.mgt import corpus, detectors, method
from backend.engines.mgt.method import Calibration
from backend.engines.mgt.spec import DETECTORS, SCORER

Texts = tuple[Sequence[Tensor], Sequence[bool]]  # token scores, and whether a machine wrote them


def fit(train: Texts, validation: Texts, epochs: int = 10) -> Calibration:
    """The authors' recipe: Adam on cross-entropy, keeping the epoch of best validation AUROC."""
    every = torch.cat(list(train[0]))
    low, high = float(every.min()), float(every.max())
    p = method.normalise(pad_sequence(list(train[0]), batch_first=True), low, high)
    mask = pad_sequence([torch.ones(len(text)) for text in train[0]], batch_first=True)
    beta, labels = method.position_weights(mask), torch.tensor(train[1], dtype=torch.float64)
    noise = torch.randn(5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    w, slope = (noise[:4] * 1e-3).requires_grad_(), (noise[4] * 1e-4).requires_grad_()
    bias = torch.zeros((), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([w, slope, bias], lr=0.05)
    # The raw mean gets the same freedom of sign as the head.
    raw = stats.auroc([float(text.mean()) for text in validation[0]], validation[1])
    candidates = []
    for _ in range(epochs):
        logits = slope * method.pool(method.mean_field(p, beta, w), beta) + bias
        optimiser.zero_grad()
        torch.autograd.backward(
            torch.nn.functional.binary_cross_entropy_with_logits(logits, labels)
        )
        optimiser.step()
        signs = (1.0 if slope > 0 else -1.0), (1.0 if raw >= 0.5 else -1.0)
        candidates.append(Calibration(low, high, tuple(w.abs().tolist()), *signs))
    return max(
        candidates, key=lambda c: stats.auroc(list(map(c.score, validation[0])), validation[1])
    )


def _percentiles(scores: Sequence[float], machine: Sequence[bool]) -> dict[str, list[float]]:
    values, flags, levels = np.array(scores), np.array(machine), np.linspace(0.05, 0.95, 19)
    parts = {"human": values[~flags], "machine": values[flags]}
    return {who: np.quantile(part, levels).round(6).tolist() for who, part in parts.items()}


def main() -> None:
    """Score the training and validation texts once, fit each detector, and write the asset."""
    scorer = finish(language.load(SCORER.name))
    splits = [corpus.detectrl(scorer, name) for name in ("train", "validation")]
    scored = [[finish(language.token_scores(scorer, t.ids)) for t in texts] for texts in splits]
    fitted = {}
    for detector in DETECTORS:
        train, validation = (
            ([detectors.detector_scores(s, detector) for s in scores], [t.machine for t in texts])
            for scores, texts in zip(scored, splits, strict=True)
        )
        calibration = fit(train, validation)
        texts, machine = validation
        reference = {"raw": _percentiles(list(map(calibration.raw_score, texts)), machine)}
        for rounds in range(method.ITERATIONS + 1):
            values = [calibration.score(text, rounds) for text in texts]
            reference[str(rounds)] = _percentiles(values, machine)
        fitted[detector] = {"calibration": asdict(calibration), "reference": reference}
    about = {"scorer": SCORER.name, "train": len(splits[0]), "validation": len(splits[1])}
    detectors.FITTED.write_text(json.dumps(about | {"detectors": fitted}) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
