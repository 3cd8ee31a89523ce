"""A language model as a classifier: each label is one token, and only those tokens are scored."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, count

from torch import Tensor

from backend.core.models.language import Scorer

_STOP_WORDS = {
    "a",
    "an",
    "and",
    "by",
    "for",
    "in",
    "is",
    "my",
    "not",
    "of",
    "on",
    "or",
    "the",
    "to",
    "&",
}


class Verbalizer:
    """Maps each label to the first token of the word that best tells it from the other labels."""

    def __init__(self, scorer: Scorer, names: Sequence[str]) -> None:
        self.names, self.tokens = list(names), list[int]()
        split = [re.findall(r"[^\s_]+", name) for name in names]
        uses = Counter(word for words in split for word in set(words))
        for words in split:
            spelled = {word: scorer.encode(f" {word}") for word in words}
            ranked = sorted(words, key=lambda w: (w in _STOP_WORDS, uses[w], len(spelled[w]) > 1))
            firsts = (scorer.encode(f" {word}")[0] for word in chain(ranked, count(1)))
            self.tokens.append(next(token for token in firsts if token not in self.tokens))
        self.words = [scorer.decode([token]).strip() for token in self.tokens]
        self._head = scorer.model.get_output_embeddings().weight[self.tokens]

    def logits(self, states: Tensor) -> Tensor:
        """Compute the labels' logits from the model's last hidden states."""
        logits: Tensor = states @ self._head.T
        return logits

    def described(self) -> dict[str, int]:
        """Return each label's token, to be saved beside weights that were trained on them."""
        return dict(zip(self.names, self.tokens, strict=True))
