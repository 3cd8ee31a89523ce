"""`dft.claim`: each method's sampled answers beside its greedy ones, on both kinds of task."""

from plotly.graph_objects import Figure

from backend.engines.dft.outputs import ClaimResult
from components.draw import charts

HEIGHT = 380


def _sampled_and_greedy(result: ClaimResult, test_set: str, title: str) -> Figure:
    """Join each method's two accuracies. A short line is a model that is sure of its answers."""
    rows = [row for row in result.tables["scores"] if row["set"] == test_set]
    if not rows:
        why = "Later in the run." if "controls" in result.tables else "This result has none."
        return charts.awaited(title, HEIGHT, why)
    ends = {
        "Sampled": [r["answer_sampled"] for r in rows],
        "Greedy": [r["answer_top"] for r in rows],
    }
    names = [row["method"] for row in rows]
    return charts.paired_dots(title, names, ends, "answers that are right", HEIGHT)


def equations(result: ClaimResult) -> Figure:
    """Plot the methods of the findings about word problems."""
    return _sampled_and_greedy(result, "equations", "Word problems: surer, or better?")


def digits(result: ClaimResult) -> Figure:
    """Plot the methods of the findings about the small transformer."""
    return _sampled_and_greedy(result, "digits", "Digit tasks: surer, or better?")
