"""The view of `hadola.train`: every method's final accuracy, beside the shared figures."""

from plotly.graph_objects import Figure

from backend.core.contract.rows import RowWithMethod
from backend.engines.hadola.outputs import METRIC_NAMES, TrainResult
from backend.engines.hadola.spec import PAPER
from components.draw import answers, charts
from components.draw.view import Html, Plot, View
from components.tabs.hadola import shared_figures


def _final_accuracies(result: TrainResult) -> Figure:
    accuracies = {
        name: result.metrics[metric]
        for name, (metric, _) in METRIC_NAMES.items()
        if metric in result.metrics
    }
    figure = charts.method_bars(
        "After the last round",
        [RowWithMethod(method=name) for name in accuracies],
        shared_figures.COLOURS,
        lambda row: accuracies[row["method"]],
        "HU-accuracy",
        ".1%",
    )
    return figure.update_layout(height=400)


VIEW = View(
    PAPER.experiment("train"),
    (Plot(_final_accuracies), Plot(shared_figures.fates)),
    shared_figures.say,
    more=(
        Html(answers.digit),
        Html(shared_figures.opinions),
        Plot(shared_figures.calibration),
        Plot(shared_figures.thirds),
    ),
    verb="Train",
)
