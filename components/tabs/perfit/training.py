"""Both stages beside their rivals: accuracy by weights, and user by user."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.perfit.spec import COLLECTIVE, COMMONEST, PAPER, PERFIT, UNTRAINED
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import html, join
from components.draw.view import Html, Plot, View, number
from components.tabs.perfit.opening import plane


def _weights(result: Result) -> Figure:
    rows = sorted(result.tables["scores"], key=lambda row: (row["weights"], row["accuracy"]))
    names = column(rows, "method")
    colours = {n: charts.PAPER if n.startswith(PERFIT) else charts.BASELINE for n in names}
    return charts.bars(
        "Accuracy, by trained weights per user",
        rows,
        colours | dict.fromkeys((UNTRAINED, COMMONEST), charts.REFERENCE),
        "accuracy",
        "held-out accuracy",
        labels=[f"{charts.label(row['method'])} · <b>{row['weights']:,}</b>" for row in rows],
    )


def _swaps(result: Result) -> Figure:
    title = "Each user with each user's edit"
    if not (rows := result.tables.get("swaps")):
        return charts.awaited(title, 300)
    users = list(dict.fromkeys(column(rows, "user")))
    names, at = [charts.label(user, 10) for user in users], list(range(len(users)))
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
    across = {"title": "whose edit", "tickvals": at, "ticktext": names}
    return charts.figure(
        title,
        [cells],
        300,
        xaxis=across | {"showgrid": False, "zeroline": False},
        yaxis=charts.rows_axis(names) | {"title": "whose items"},
    )


def _own_plane(result: Result) -> Figure:
    if result.settings["rivals"]:
        return plane(result)
    return charts.awaited("The shifts", 120, "They need retrieval switched on.")


def _say_trained(result: Result) -> Markup:
    names = {
        "untrained": "Untrained, the model gets {:.0%} right",
        "collective": "with the collective edit <b>{:.0%}</b>",
        "perfit": "with each user's edit on top <b>{:.0%}</b>",
        "lora": "with a LoRA for each user {:.0%}",
    }
    said = (
        html(words, number(result, key)) for key, words in names.items() if key in result.metrics
    )
    return join(said, "; ") + "."


def _users(result: Result) -> Figure:
    if not result.claim:
        return charts.awaited("User by user", 330)
    rows = sorted(result.tables["users"], key=lambda row: row[PERFIT] - row[COLLECTIVE])
    at = list(range(len(rows)))
    stems = {
        "type": "scatter",
        "mode": "lines",
        "x": [end for i in at for end in (i, i, None)],
        "y": [end for row in rows for end in (row[COLLECTIVE], row[PERFIT], None)],
        "line": {"color": charts.REFERENCE, "width": 1},
    }
    return charts.figure(
        "User by user",
        [
            stems,
            charts.dots(COLLECTIVE, at, column(rows, COLLECTIVE), color=charts.BASELINE, size=11),
            charts.dots(PERFIT, at, column(rows, PERFIT), color=charts.PAPER, size=7),
        ],
        330,
        xaxis={"title": "users, by what they gain", "showticklabels": False, "zeroline": False},
        yaxis={"title": "held-out accuracy", "tickformat": ".0%"},
    )


VIEW = View(
    PAPER.experiment("train"),
    (Plot(_weights), Plot(_swaps)),
    _say_trained,
    more=(Plot(_own_plane), Html(answers.answers)),
    verb="Train",
)
EVIDENCE = (Plot(_weights), Plot(_users))
