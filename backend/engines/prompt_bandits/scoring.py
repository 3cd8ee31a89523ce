"""The two scores of a summary."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

SHORT, LONG = 5, 45  # words


def words(text: str) -> list[str]:
    """Runs of letters and digits, in any script, in lower case."""
    return re.findall(r"[^\W_]+", text.lower())


def rouge_l(answer: str, reference: str) -> float:
    """The F1 score of the longest sequence of words that both have in the same order."""
    ours, theirs = words(answer), words(reference)
    longest = [0] * (len(theirs) + 1)
    for word in ours:
        before = longest.copy()
        for j, other in enumerate(theirs):
            longest[j + 1] = before[j] + 1 if word == other else max(before[j + 1], longest[j])
    return 2 * longest[-1] / (len(ours) + len(theirs) or 1)


def brevity(lengths: ArrayLike) -> NDArray[np.float64]:
    """1 up to `SHORT` words, and falling evenly to 0 at `LONG`."""
    return np.asarray(np.interp(np.asarray(lengths), [SHORT, LONG], [1.0, 0.0]))
