"""`relift.claim`: each method's mean accuracy by tier, and the demonstrations that it used."""

from markupsafe import Markup

from backend.core.contract.numerals import fixed, percent
from backend.engines.relift.outputs import ClaimResult
from components.draw.markup import figures, titled
from components.tabs.relift.training_charts import TIERS


def scores(result: ClaimResult) -> Markup:
    """Tabulate each method's means over the seeds."""
    rows = [
        [
            row["method"],
            percent(row["accuracy"], 1),
            *(percent(row[tier], 1) for tier in TIERS),
            fixed(row["demonstrations"], 0),
        ]
        for row in result.tables["scores"]
    ]
    heads = ["All", *map(str.capitalize, TIERS), "Demonstrations"]
    return titled("Mean accuracy by difficulty, and demonstrations used", figures(heads, rows))
