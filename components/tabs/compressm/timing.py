"""The pictures of `compressm.timing`: what a smaller layer saves in time."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed
from backend.engines.compressm.findings import FULL, SHRUNK
from backend.engines.compressm.outputs import TimingResult
from backend.engines.compressm.spec import CONVOLUTION, PAPER, STEPWISE
from components.draw import charts
from components.draw.markup import html
from components.draw.view import Plot, View

COLOURS = {STEPWISE: charts.BASELINE, CONVOLUTION: charts.PAPER}


def _times(result: TimingResult) -> Figure:
    rows = result.tables["times"]
    sizes = sorted({row["states"] for row in rows})
    return charts.figure(
        "Time for one training step",
        charts.method_lines(rows, COLOURS, lambda row: (row["states"], row["milliseconds"]), True),
        280,
        xaxis={"title": "states", "type": "log", "tickvals": sizes},
        yaxis={"title": "milliseconds", "rangemode": "tozero"},
    )


def _trainings(result: TimingResult) -> Figure:
    title = "Time for a whole training, step by step"
    if not (rows := result.tables.get("trainings")):
        return charts.awaited(title, 280)
    colours = {SHRUNK: charts.PAPER, FULL: charts.REFERENCE}
    lines = charts.method_lines(rows, colours, lambda row: (row["step"], row["seconds"]))
    yaxis = {"title": "seconds so far", "rangemode": "tozero"}
    return charts.figure(title, lines, 280, xaxis={"title": "step"}, yaxis=yaxis)


def _say(result: TimingResult) -> Markup:
    rows = result.tables["times"]  # from the smallest size up

    def speed_up(way: str) -> float:
        times = [row["milliseconds"] for row in rows if row["method"] == way]
        return times[-1] / times[0]

    sentence = html(
        "From {} states down to {}, training gets <b>{}×</b> as fast step by step, and <b>{}×</b> "
        "as a convolution.",
        rows[-1]["states"],
        rows[0]["states"],
        fixed(speed_up(STEPWISE), 1),
        fixed(speed_up(CONVOLUTION), 1),
    )
    if trainings := result.tables.get("trainings"):
        shrunk, full = trainings[-2:]
        sentence += html(
            " Shrinking from {} states to {}, a training takes <b>{} s</b>, against {} s.",
            *(full["states"], shrunk["states"]),
            *(fixed(shrunk["seconds"], 1), fixed(full["seconds"], 1)),
        )
    return sentence


VIEW = View(PAPER.experiment("timing"), (Plot(_times), Plot(_trainings)), _say, verb="Time it")
