"""The two scores of a summary."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

SHORT, LONG = 5, 45  # words


def words(text: str) -> list[str]:
    """Split a text into runs of letters and digits, in any script, in lower case."""
    return re.findall(r"[^\W_]+", text.lower())


def rouge_l(answer: str, reference: str) -> float:
    """Return the F1 score of the longest common subsequence of the two texts' words."""
    answer_words, reference_words = words(answer), words(reference)
    longest = [0] * (len(reference_words) + 1)
    for word in answer_words:
        before = longest.copy()
        for j, other in enumerate(reference_words):
            longest[j + 1] = before[j] + 1 if word == other else max(before[j + 1], longest[j])
    return 2 * longest[-1] / (len(answer_words) + len(reference_words) or 1)


def brevity(lengths: ArrayLike) -> NDArray[np.float64]:
    """Score lengths in words: 1 up to `SHORT`, and falling evenly to 0 at `LONG`."""
    return np.asarray(np.interp(np.asarray(lengths), [SHORT, LONG], [1.0, 0.0]))
