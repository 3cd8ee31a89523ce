"""`relift.claim`: each method's mean accuracy by tier, and the demonstrations that it used."""

from markupsafe import Markup

from backend.engines.relift.outputs import ClaimResult
from components.draw.markup import figures, titled
from components.tabs.relift.training_charts import TIERS


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def scores(result: ClaimResult) -> Markup:
    """Tabulate each method's means over the seeds."""
    rows = [
        [
            row["method"],
            _percent(row["accuracy"]),
            *(_percent(row[tier]) for tier in TIERS),
            f"{row['demonstrations']:,.0f}",
        ]
        for row in result.tables["scores"]
    ]
    heads = ["All", *map(str.capitalize, TIERS), "Demonstrations"]
    return titled("Mean accuracy by difficulty, and its price", figures(heads, rows))
