"""The methods' accuracies, which `perfit.train` and `perfit.claim` both draw."""

from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.engines.perfit.findings import COMMONEST, PERFIT, UNTRAINED
from backend.engines.perfit.outputs import ComparisonResult
from components.draw import charts


def colour_of(method: str) -> str:
    """The colour of PerFit and its variants, of a rival, or of a method with no training."""
    if method in (UNTRAINED, COMMONEST):
        return charts.REFERENCE
    return charts.PAPER if method.startswith(PERFIT) else charts.BASELINE


def accuracy_by_weights(result: ComparisonResult) -> Figure:
    """A bar for each method, in the order of the weights that it trains for each user."""
    rows = sorted(result.tables["scores"], key=lambda row: (row["weights"], row["accuracy"]))
    return charts.method_bars(
        "Accuracy, by trained weights per user",
        rows,
        {row["method"]: colour_of(row["method"]) for row in rows},
        lambda row: row["accuracy"],
        "held-out accuracy",
        labels=[
            f"{charts.label(row['method'], 20, 2)} · <b>{number(row['weights'])}</b>"
            for row in rows
        ],
    )
