"""What `cxr-qba.report` and `cxr-qba.collection` both show: the grades, and the download."""

from collections.abc import Sequence

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.engines.cxr_qba.outputs import CollectionResult, CxrGradeCountRow, ReportResult
from backend.engines.cxr_qba.spec import GRADES
from components.draw import answers, charts


def grade_histogram(counts: Sequence[CxrGradeCountRow]) -> Figure:
    """The questions by grade, stacked by the criterion that limits them."""
    bars = []
    for criterion in dict.fromkeys(row["limited_by"] for row in counts):
        rows = [row for row in counts if row["limited_by"] == criterion]
        grades, pairs = [row["grade"] for row in rows], [row["pairs"] for row in rows]
        bars.append({"type": "bar", "name": criterion, "x": grades, "y": pairs})
    xaxis = {"categoryorder": "array", "categoryarray": GRADES, "range": [-0.5, len(GRADES) - 0.5]}
    return charts.figure(
        "Quality grades, by limiting criterion",
        bars,
        250,
        barmode="stack",
        xaxis=xaxis,
        yaxis={"title": "questions"},
    )


def download(result: ReportResult | CollectionResult) -> Markup:
    """The graphs and their questions as a file, or the reason why there is none."""
    files = result.tables["files"]
    if files:
        words = "Every observation, question and answer, with tags and boxes, as JSON."
    else:
        words = "Open-i's licence does not allow passing on what is made from its reports."
    return answers.take_away(files, words)
