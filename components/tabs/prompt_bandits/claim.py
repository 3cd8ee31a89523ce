"""`prompt-bandits.claim`: each variant's mean hypervolume, precision and recall."""

from markupsafe import Markup

from backend.engines.prompt_bandits.outputs import ClaimResult
from components.tabs.prompt_bandits.pieces import SearchQualityLine, quality_table


def quality(result: ClaimResult) -> Markup:
    """Tabulate each variant's means over the seeds."""
    lines = [
        SearchQualityLine(
            row["method"],
            row["hypervolume"],
            row["precision"],
            row["recall"],
            row["size"],
            row["pulls"],
        )
        for row in result.tables["scores"]
    ]
    return quality_table(lines, pareto=True)
