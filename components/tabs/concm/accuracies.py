"""Accuracy stage by stage, which `concm.stages` and `concm.compare` both draw."""

from typing import Literal

from plotly.graph_objects import Figure

from backend.engines.concm.findings import CALIBRATED, CONCM, FIXED, MATCHED, PLAIN
from backend.engines.concm.outputs import CompareResult
from components.draw import charts
from components.draw.view import Plot

COLOURS = {
    CONCM: charts.PAPER,
    FIXED: charts.BASELINE,
    MATCHED: charts.PURPLE,
    CALIBRATED: charts.GOOD,
    PLAIN: charts.REFERENCE,
}


def _by_stage(accuracy: Literal["base", "novel", "harmonic"], title: str) -> Plot:
    def draw(result: CompareResult) -> Figure:
        lines = charts.method_lines(
            result.tables["stages"], COLOURS, lambda row: (row["stage"], row[accuracy]), dots=True
        )
        yaxis = {"title": "test accuracy", "tickformat": ".0%"}
        return charts.figure(title, lines, 290, xaxis={"title": "stage", "dtick": 1}, yaxis=yaxis)

    return Plot(draw)


PANELS = (
    _by_stage("base", "Base (old) classes"),
    _by_stage("novel", "Novel (new) classes"),
    _by_stage("harmonic", "Harmonic mean of both"),
)
