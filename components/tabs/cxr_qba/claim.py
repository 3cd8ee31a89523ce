"""`cxr-qba.claim`: agreement for each finding, and how often each grade's answers are right."""

from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.engines.cxr_qba.outputs import ClaimResult
from backend.engines.cxr_qba.spec import GRADES
from components.draw import charts
from components.draw.view import Plot
from components.tabs.cxr_qba.agreement import agreement_by_finding


def _grades(result: ClaimResult) -> Figure:
    title = "Answers right, and their number"
    if not (table := result.tables.get("grades")):
        return charts.awaited(title, 340, "This result has none.")
    bars = []
    for answer, colour in (("Yes", charts.PAPER), ("No", charts.REFERENCE)):
        rows = [row for row in table if row["answer"] == answer]
        grades, shares = [row["grade"] for row in rows], [row["right"] for row in rows]
        labels = {"text": [number(row["answers"]) for row in rows], "textposition": "outside"}
        bars.append(charts.columns(f"“{answer}”", colour, grades, shares) | labels)
    return charts.figure(
        title,
        bars,
        340,
        xaxis={"title": "grade", "categoryorder": "array", "categoryarray": GRADES},
        yaxis={"title": "agree with the codes", "tickformat": ".0%", "range": [0, 1.1]},
    )


EVIDENCE = (Plot(agreement_by_finding, 3), Plot(_grades, 2))
