"""The table of every measure of accuracy, which the training and the claim check both show."""

from markupsafe import Markup

from backend.core.contract.numerals import fixed, percent
from backend.engines.dft.outputs import ClaimResult, DftScoreRow, TrainResult
from components.draw.markup import figures, titled

SHORT_ANSWER_SETS = {
    "sums": "new sums",
    "facts": "taught facts",
    "equations": "word problems",
    "digits": "digit tasks",
}  # with their labels
_HEADS = (
    "Token accuracy: greedy",
    "Token accuracy: sampled",
    "Whole answer: greedy",
    "Whole answer: sampled",
    "Cross-entropy",
)


def label(method: str, test_set: str) -> str:
    """Name a method, and also its test set where there can be several."""
    return f"{method}, {SHORT_ANSWER_SETS[test_set]}" if test_set in SHORT_ANSWER_SETS else method


def table(result: TrainResult | ClaimResult) -> Markup:
    """Tabulate each method's accuracies on each test set."""
    rows: list[DftScoreRow] = list(result.tables["scores"])
    cells = [
        [
            label(row["method"], row["set"]),
            percent(row["token_top"], 1),
            percent(row["token_sampled"], 1),
            percent(row["answer_top"], 1),
            percent(row["answer_sampled"], 1),
            fixed(row["cross_entropy"]),
        ]
        for row in sorted(rows, key=lambda row: row["set"], reverse=True)
    ]
    return titled("Every measure of accuracy", figures(_HEADS, cells))
