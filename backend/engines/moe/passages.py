"""Scientific prose for the capacity by layer: a few passages to tune it, the rest to test it."""

from backend.core.data import datasets
from backend.core.models import language

SCITLDR = "text/scitldr_test.jsonl"
PASSAGE_TOKENS = 512
TUNING_PASSAGES = 3
ABSTRACTS_PER_PASSAGE = 4


def _passages(scorer: language.Scorer) -> list[list[int]]:
    """The token ids of SciTLDR's abstracts, from the last one back, joined into passages."""
    abstracts = [row["abstract"] for row in datasets.lines(SCITLDR)][::-1]
    starts = range(0, len(abstracts), ABSTRACTS_PER_PASSAGE)
    texts = (" ".join(abstracts[start : start + ABSTRACTS_PER_PASSAGE]) for start in starts)
    return [ids[:PASSAGE_TOKENS] for ids in map(scorer.encode, texts) if len(ids) >= PASSAGE_TOKENS]


def tuning(scorer: language.Scorer) -> list[list[int]]:
    """The passages on which the layers' sensitivities are measured."""
    return _passages(scorer)[:TUNING_PASSAGES]


def held_out(scorer: language.Scorer) -> list[list[int]]:
    """The passages that no tuning has seen."""
    return _passages(scorer)[TUNING_PASSAGES:]
