"""`moe.claim`: the table that goes with the findings."""

from markupsafe import Markup

from backend.core.contract.numerals import fixed, number, percent
from backend.engines.moe.outputs import ClaimResult
from components.draw.markup import figures, titled


def policies(result: ClaimResult) -> Markup:
    """What each policy costs beside what it saves. An older result has only two of the columns."""
    if "policies" not in result.tables:
        return Markup()
    rows = [
        [
            row["method"],
            percent(row["accuracy"], 1) if "accuracy" in row else "",
            number(row["perplexity"]),
            f"{fixed(row['timed_speed_up'])}×" if "timed_speed_up" in row else "",
            f"{fixed(row['speed_up'])}×",
        ]
        for row in result.tables["policies"]
    ]
    heads = ["Accuracy", "Perplexity", "Speed-up, timed", "Speed-up, by load"]
    return titled("What each policy costs, and what it saves", figures(heads, rows))
