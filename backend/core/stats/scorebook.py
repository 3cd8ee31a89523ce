"""Asks an engine for scores once each, and keeps them so that an interrupted check can resume."""

import hashlib
import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backend.core.contract.results import Steps
from backend.core.files import write_whole

Options = Mapping[str, float]


@dataclass(frozen=True)
class ScoreRequest:
    """Score this method, with this seed, on these items. `options` are its tuned settings."""

    method: str
    seed: int
    items: tuple[int, ...]
    options: Options = field(default_factory=dict)


Scorer = Callable[[ScoreRequest], Steps[ArrayLike]]
"""Gives each item a score, or a row of measures. For an identity, it gives what should be equal."""


class Scorebook:
    """An engine's scorer, with a memory. With a `folder`, the memory outlives the process.

    With a `batch_size`, the scorer is asked for that many items at a time, and each batch is kept.
    """

    def __init__(self, scorer: Scorer, folder: Path | None = None, batch_size: int = 0) -> None:
        self.scorer, self._folder, self._batch_size = scorer, folder, batch_size
        self._known: dict[str, NDArray[np.float64]] = {}

    def scores(
        self, method: str, seeds: Sequence[int], items: Sequence[int], options: Options
    ) -> Steps[NDArray[np.float64]]:
        """A method's scores, with a row for each seed."""
        rows, size = [], self._batch_size or len(items)
        for seed in seeds:
            batches = []
            for start in range(0, len(items), size):
                batch = tuple(items[start : start + size])
                request = ScoreRequest(method, seed, batch, dict(options))
                batches.append((yield from self._answer(request)))
            rows.append(np.concatenate(batches))
        return np.array(rows)

    def _answer(self, request: ScoreRequest) -> Steps[NDArray[np.float64]]:
        key = hashlib.sha256(json.dumps(asdict(request), sort_keys=True).encode()).hexdigest()
        if key not in self._known and not self._read(key):
            self._known[key] = np.asarray((yield from self.scorer(request)), dtype=np.float64)
            self._write(key)
        return self._known[key]

    def discard(self) -> None:
        """Delete what was kept for resuming, once the check is over."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _read(self, key: str) -> bool:
        if self._folder:
            with suppress(OSError, ValueError, KeyError, TypeError):  # it is then scored again
                stored = json.loads((self._folder / f"{key}.json").read_bytes())
                if stored["scores_format"] == 1:
                    self._known[key] = np.array(stored["scores"], dtype=np.float64)
        return key in self._known

    def _write(self, key: str) -> None:
        if self._folder:
            content = json.dumps({"scores_format": 1, "scores": self._known[key].tolist()})
            with suppress(OSError):  # the check goes on, though it could not resume
                write_whole(self._folder / f"{key}.json", content.encode())
