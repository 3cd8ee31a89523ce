"""EMG gestures: what the electrodes hear, the hand that is retrieved, and a training run."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Result
from backend.engines.emg.spec import GESTURES, PAPER
from components import charts, hand
from components.charts import column
from components.markup import html, join, titled
from components.view import Html, Plot, Section, Tab, View, number


def _signal(result: Result) -> Figure:
    rows = result.tables["signal"]
    channels = [column(rows, name) for name in rows[0]]
    gap = max(4.0, 0.8 * max(map(max, channels)))
    seconds = [i / len(rows) for i in range(len(rows))]
    traces = [
        {
            "type": "scatter",
            "x": [0, *seconds, seconds[-1]],
            "y": [y + 0.4, *(y + 0.4 - value / gap for value in values), y + 0.4],
            "mode": "lines",
            "fill": "toself",
            "fillcolor": "rgba(160,107,224,0.45)",
            "line": {"color": charts.PURPLE, "width": 1},
            "hoverinfo": "skip",
        }
        for y, values in enumerate(channels)
    ]
    axis = charts.rows_axis([str(i + 1) for i in range(len(channels))])
    return charts.figure(
        "1. The muscles' signal",
        traces,
        360,
        xaxis={"title": "time (s)", "showgrid": False},
        yaxis=axis | {"title": "electrode", "range": [len(channels) - 0.5, -1]},
    )


def _votes(result: Result) -> Figure:
    rows = result.tables["votes"]
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": [row["votes"] * (row["unseen"] == unseen) for row in rows],
            "y": list(range(len(rows))),
            "width": 0.6,
            "marker": {"color": colour},
            "name": name,
            "hoverinfo": "x",
        }
        for unseen, name, colour in (
            (True, "Unseen", charts.PAPER),
            (False, "Seen", charts.REFERENCE),
        )
    ]
    return charts.figure(
        "2. The ten nearest poses vote",
        bars,
        360,
        barmode="overlay",
        xaxis={"title": "votes", "range": [0, 10]},
        yaxis=charts.rows_axis([row["name"].removesuffix(" finger") for row in rows]),
    )


def _hands(result: Result) -> Markup:
    true, retrieved = result.tables["hands"]
    shown = (
        ("Retrieved", int(number(result, "predicted")), retrieved, charts.PAPER),
        ("True", result.settings["gesture"], true, charts.GOOD),
    )
    figure = (
        '<figure><svg viewBox="0 0 140 165" role="img" aria-label="{0} hand: {1}">{2}</svg>'
        "<figcaption><b>{0}</b><br>{1}</figcaption></figure>"
    )
    hands = join(
        html(figure, who, GESTURES[g], hand.draw(pose, colour)) for who, g, pose, colour in shown
    )
    return titled("3. The winning pose", html('<div class="pp-hands">{}</div>', hands))


def _say(result: Result) -> Markup:
    predicted = int(number(result, "predicted"))
    return html(
        "The model never trained on the signal of “{}”, and answers “{}”: <b>{}</b>. Over all test "
        "windows of the four unseen gestures it is right {:.0%} of the time; chance is {:.0%}.",
        GESTURES[result.settings["gesture"]],
        GESTURES[predicted],
        "right" if predicted == result.settings["gesture"] else "wrong",
        number(result, "accuracy"),
        number(result, "chance"),
    )


def _curve(result: Result) -> Figure:
    curve, steps = result.tables["curve"], result.settings["steps"]
    levels = (
        ("Ridge regression", "ridge_unseen", charts.BASELINE),
        ("Chance", "chance_unseen", charts.REFERENCE),
    )
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": column(curve, "step"),
            "y": column(curve, "unseen"),
            "line": {"color": charts.PAPER},
            "name": "EMBridge",
        }
    ] + [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [0, steps],
            "y": [result.metrics[metric]] * 2,
            "line": {"color": colour, "dash": "dash"},
            "name": name,
        }
        for name, metric, colour in levels
    ]
    return charts.figure(
        "Accuracy on the held-out gestures",
        traces,
        300,
        xaxis={"title": "training step"},
        yaxis={"title": "balanced accuracy", "range": [0, 1.04], "tickformat": ".0%"},
    )


def _confusion(result: Result) -> Figure:
    gestures = [int(word) for word in result.settings["unseen"].split(",")]
    rows = [row for row in result.tables["confusion"] if row["group"] == "unseen"]
    counts = {(row["gesture"], row["predicted"]): row["windows"] for row in rows}
    grid = {
        "type": "heatmap",
        "z": [[counts.get((true, said), 0) for said in gestures] for true in gestures],
        "zmin": 0,
        "colorscale": [[0, "rgba(43,140,214,0.06)"], [1, "rgba(43,140,214,0.75)"]],
        "showscale": False,
        "texttemplate": "%{z}",
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    axis = charts.rows_axis([str(gesture) for gesture in gestures])
    return charts.figure(
        "Test windows, by what was answered",
        [grid],
        300,
        xaxis=axis | {"title": "gesture answered", "range": [-0.5, len(gestures) - 0.5]},
        yaxis=axis | {"title": "gesture made"},
    )


def _say_training(result: Result) -> Markup:
    baseline = html(
        "ridge regression, a simple linear fit, gets {:.0%} and chance is {:.0%}.",
        number(result, "ridge_unseen"),
        number(result, "chance_unseen"),
    )
    if result.metrics["unseen"] is None:
        return baseline
    return html(
        "EMBridge gets <b>{:.0%}</b> of the held-out gestures right; {}",
        number(result, "unseen"),
        baseline,
    )


_POINTING = {
    "index": 0.0,
    "middle": 0.9,
    "ring": 0.2,
    "little": 0.1,
    "thumb": 0.0,
    "thumb_across": 0.0,
}
_CARD = html(
    '<path d="M14 60h14l5-14 6 26 6-44 7 58 6-50 6 36 6-22 5 10h16" fill="none" stroke="#a06be0" '
    'stroke-width="3" stroke-linejoin="round"/><path d="M108 60h22m-7-7 7 7-7 7" fill="none" '
    'stroke="#8b929c" stroke-width="2"/><g transform="translate(132) scale(.66)">{}</g>',
    hand.draw(_POINTING, charts.PAPER),
)

TAB = Tab(
    paper=PAPER,
    intro="Electrodes on the forearm pick up muscle activity (EMG). EMBridge learns to map it "
    "next to the matching hand pose, so a new gesture needs only example poses. This forearm is "
    "simulated.",
    controls=("gesture", "moment", "noise", "gallery"),
    views=(View(PAPER.experiment("explore"), (Plot(_signal), Plot(_votes), Html(_hands)), _say),),
    sections=(
        Section(
            "Train it yourself",
            "Train EMBridge from scratch with some gestures held out, on the simulated forearm or "
            "on a NinaPro recording that you add under “Your own data”.",
            View(
                PAPER.experiment("zero-shot"), (Plot(_curve, 3), Plot(_confusion, 2)), _say_training
            ),
            ("unseen", "steps"),
        ),
    ),
    reading=("rate",),
    measure="accuracy on unseen gestures (higher is better)",
    card=_CARD,
)
