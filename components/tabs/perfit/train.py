"""`perfit.train`: both stages beside their baselines, and each user with each user's edit."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.perfit.outputs import TrainResult
from backend.engines.perfit.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html, join
from components.draw.view import Html, Plot, View
from components.tabs.perfit.scores import accuracy_by_weights
from components.tabs.perfit.shift_plane import shift_plane

_CLAUSES: dict[Literal["untrained", "collective", "perfit", "lora"], str] = {
    "untrained": "Untrained, the model gets {} right",
    "collective": "with the collective edit <b>{}</b>",
    "perfit": "with each user's edit on top <b>{}</b>",
    "lora": "with a LoRA for each user {}",
}


def _swaps(result: TrainResult) -> Figure:
    title = "Each user with each user's edit"
    if "swaps" not in result.tables:
        return charts.awaited(title, 300)
    rows = result.tables["swaps"]
    users = list(dict.fromkeys(row["user"] for row in rows))
    names = [charts.label(user, 10) for user in users]
    cells = {
        "type": "heatmap",
        "z": [[row["accuracy"] for row in rows if row["user"] == user] for user in users],
        "colorscale": [[0, "rgba(43,140,214,0)"], [1, "rgba(43,140,214,0.7)"]],
        "texttemplate": "%{z:.0%}",
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "z",
    }
    ticks = {"tickvals": list(range(len(users))), "ticktext": names}
    return charts.figure(
        title,
        [cells],
        300,
        xaxis={"title": "whose edit", **ticks, "showgrid": False, "zeroline": False},
        yaxis=charts.rows_axis(names) | {"title": "whose items"},
    )


def _plane(result: TrainResult) -> Figure:
    if result.settings["rivals"]:
        return shift_plane(result.tables.get("shifts", []), result.settings)
    return charts.awaited("The shifts", 120, "They need “Baselines: retrieval and LoRA”.")


def _say(result: TrainResult) -> Markup:
    clauses = (
        html(words, percent(result.metrics[metric]))
        for metric, words in _CLAUSES.items()
        if metric in result.metrics
    )
    return join(clauses, "; ") + "."


VIEW = View(
    PAPER.experiment("train"),
    (Plot(accuracy_by_weights), Plot(_swaps)),
    _say,
    more=(Plot(_plane), Html(answers.answers)),
    verb="Train",
)
