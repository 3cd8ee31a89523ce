"""`moe.claim`: the table that goes with the claim's effect."""

from markupsafe import Markup

from backend.core.contract.numerals import fixed, number
from backend.engines.moe.outputs import ClaimResult
from components.draw.markup import figures, titled


def policies(result: ClaimResult) -> Markup:
    """Each policy's perplexity beside its speed-up."""
    if "policies" not in result.tables:
        return Markup()
    rows = [
        [row["method"], number(row["perplexity"]), f"{fixed(row['speed_up'])}×"]
        for row in result.tables["policies"]
    ]
    table = figures(["Perplexity", "Modelled speed-up"], rows)
    return titled("The same speed-up, at different prices", table)
