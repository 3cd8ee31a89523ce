"""PerFit: users' shifts around the collective arrow, edits swapped, and accuracy by weights."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Result
from backend.engines.perfit.spec import COLLECTIVE, COMMONEST, PAPER, PERFIT, UNTRAINED
from components import charts
from components.charts import column
from components.markup import html, join, tint, titled
from components.tabs import answers
from components.view import Html, Plot, Section, Tab, View, number

_WAYS = {"collective": charts.REFERENCE, "own": charts.PAPER, "borrowed": charts.BASELINE}


def _dots(name: str, x: Sequence[float], y: Sequence[float], **marker: Any) -> dict[str, Any]:
    return {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker}


def _plane(result: Result) -> Figure:
    title = "How history moves the hidden state"
    if not (rows := result.tables.get("shifts")):
        return charts.awaited(title, 300)
    x, y = column(rows, "along"), column(rows, "across")
    tip, near = sum(x) / len(x), result.settings.get("centred", False)
    spokes = {
        "type": "scatter",
        "mode": "lines",
        "x": [end for one in x for end in (tip, one, None)],
        "y": [end for one in y for end in (0, one, None)],
        "line": {"color": tint(charts.PAPER, 0.7), "width": 1},
        "hoverinfo": "skip",
    }
    users = _dots("A user's history", x, y, color=charts.PAPER, size=10)
    users["text"] = [
        charts.label(row["user"] + (f": mostly {row['habit']}" if "habit" in row else ""), 40)
        for row in rows
    ]
    control = (column(rows, "control_along"), column(rows, "control_across"))
    noise = _dots("Random text", *control, color=charts.REFERENCE, symbol="x", size=7)
    arrow = {"x": tip, "y": 0, "ax": 0, "ay": 0, "axref": "x", "ayref": "y", "text": ""}
    arrow |= {"arrowhead": 2, "arrowwidth": 3, "arrowcolor": charts.BASELINE}
    named = {"x": tip / 4, "y": 0, "text": "collective shift", "showarrow": False, "yshift": 14}
    return charts.figure(
        "Around the arrow's tip" if near else title,
        [spokes, users | {"hoverinfo": "text"}, *[noise] * (not near)],
        370 if "centred" in result.settings else 300,
        xaxis={"title": "along the mean shift"} | ({} if near else {"rangemode": "tozero"}),
        yaxis={"title": "across it, where users differ most", "scaleanchor": "x"},
        annotations=[] if near else [arrow, named],
    )


def _spectrum(result: Result) -> Figure:
    rows = result.tables["spectrum"]
    ranks = [0, *column(rows, "rank")]
    history, control = ([0, *column(rows, key)] for key in ("history", "control"))
    return charts.figure(
        "How few directions hold the shifts",
        [
            charts.line("History", charts.PAPER, ranks, history, dots=True),
            charts.line("Random text", charts.REFERENCE, ranks, control, "dot"),
        ],
        370,
        xaxis={"title": "directions kept (the rank)"},
        yaxis={"title": "share of the shifts explained", "tickformat": ".0%", "range": [0, 1.02]},
        shapes=[charts.rule("y", 0.9, charts.FAINT)],
    )


def _say(result: Result) -> Markup:
    found, crowd = result.metrics, result.settings["crowd"]
    if result.settings["centred"]:
        return html(
            "Of what differs between these {} readers, 90% lies in <b>{}</b> of the state's 768 "
            "directions. Random text needs {}, and so few readers can never need over {}.",
            *(crowd, found["rank_90"], found["control_rank_90"], crowd - 1),
        )
    return html(
        "History moves all {} readers a distance of <b>{:.1f}</b> the same way, and each only "
        "<b>{:.1f}</b> their own way. Random text of that length moves them {:.1f}.",
        *(crowd, found["collective"], found["personal"], found["control_collective"]),
    )


def _names(result: Result) -> dict[str, str]:
    reader, lender = result.settings["reader"], result.settings["lender"]
    names = ("Collective only", f"With {reader}'s edit", f"With {lender}'s edit")
    return dict(zip(_WAYS, names, strict=True))


def _marked(said: str, wanted: str) -> Markup:
    colour, mark = (charts.GOOD, "✓") if said == wanted else (charts.BAD, "✗")
    return html('<span style="background:{}">{} {}</span>', tint(colour, 0.4), said, mark)


def _sorted(result: Result) -> Markup:
    rows, body = result.tables["headlines"], []
    for topic in dict.fromkeys(column(rows, "topic")):
        own = [row for row in rows if row["topic"] == topic]
        cells = (join(_marked(row[way], row["wanted"]) for row in own) for way in _WAYS)
        body.append(
            html(
                '<tr><th scope="row" title="{}">{}: <b>{}</b></th>{}</tr>',
                *(" / ".join(column(own, "headline")), topic, own[0]["wanted"]),
                join(html("<td>{}</td>", cell) for cell in cells),
            )
        )
    table = html(
        '<div class="pp-scroll" tabindex="0"><table class="pp-list '
        'pp-sorted"><thead><tr><th>Reader '
        "{} wants</th>{}</tr></thead><tbody>{}</tbody></table></div>",
        result.settings["reader"],
        join(html("<th>{}</th>", name) for name in _names(result).values()),
        join(body),
    )
    return titled("Two new headlines on each topic", table)


def _chances(result: Result) -> Figure:
    rows, names = result.tables["chances"], _names(result)
    bars = [
        {"type": "bar", "name": names[way], "x": column(rows, "label"), "y": column(rows, way)}
        | {"marker": {"color": colour}}
        for way, colour in _WAYS.items()
    ]
    axis = {"title": "probability", "tickformat": ".0%", "range": [0, 1]}
    return charts.figure("What to do with your headline", bars, 280, yaxis=axis)


def _say_swapped(result: Result) -> Markup:
    return html(
        "The model sorts <b>{own:.0%}</b> of reader {0}'s headlines right with their own edit, "
        "{collective:.0%} with the collective one alone, and <b>{borrowed:.0%}</b> with reader "
        "{1}'s.",
        *(result.settings["reader"], result.settings["lender"]),
        **result.metrics,
    )


def _weights(result: Result) -> Figure:
    rows = sorted(result.tables["scores"], key=lambda row: (row["weights"], row["accuracy"]))
    roles = dict.fromkeys((UNTRAINED, COMMONEST), charts.REFERENCE)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": column(rows, "accuracy"),
        "y": list(range(len(rows))),
        "marker": {
            "color": [
                charts.PAPER if name.startswith(PERFIT) else roles.get(name, charts.BASELINE)
                for name in column(rows, "method")
            ]
        },
        "texttemplate": "%{x:.0%}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "x",
    }
    names = [f"{charts.label(row['method'])} · <b>{row['weights']:,}</b>" for row in rows]
    return charts.figure(
        "Accuracy, by trained weights per user",
        [bars],
        max(300, 70 + 26 * len(rows)),
        xaxis={"title": "held-out accuracy", "tickformat": ".0%", "range": [0, 1.15]},
        yaxis=charts.rows_axis(names),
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
        return _plane(result)
    hidden = {"visible": False}
    return charts.figure(
        "The shifts need retrieval switched on", [], 80, xaxis=hidden, yaxis=hidden
    )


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
            _dots(COLLECTIVE, at, column(rows, COLLECTIVE), color=charts.BASELINE, size=11),
            _dots(PERFIT, at, column(rows, PERFIT), color=charts.PAPER, size=7),
        ],
        330,
        xaxis={"title": "users, by what they gain", "showticklabels": False, "zeroline": False},
        yaxis={"title": "held-out accuracy", "tickformat": ".0%"},
    )


_CARD = Markup(
    '<path d="M25 75L150 55" stroke="#e69f00" stroke-width="5"/><path d="M162 53l-18 11-3-16z" '
    'fill="#e69f00"/><path d="M162 53l20-35m-20 35l45-12m-45 12l40 24m-40-24l10 42m-10-42l-12-33" '
    'stroke="#2b8cd6"/><path d="M182 18h0M207 41h0M202 77h0M172 95h0M150 20h0" stroke="#2b8cd6" '
    'stroke-width="13" stroke-linecap="round"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="Show a model your history and its hidden state, the numbers that it thinks with, "
    "shifts. Most of that shift is the same for everyone. PerFit trains that part once, and a tiny "
    "rest for you.",
    controls=("layer", "shown", "crowd", "centred"),
    views=(View(PAPER.experiment("shifts"), (Plot(_plane, 3), Plot(_spectrum, 2)), _say),),
    sections=(
        Section(
            "Borrow somebody's edit",
            "Simulated readers sort headlines by topic, each with three quirks. We trained one "
            "collective edit of distilgpt2's state, and a personal one for each reader.",
            View(PAPER.experiment("swap"), (Html(_sorted, 2), Plot(_chances)), _say_swapped),
            ("reader", "lender", "text"),
            follows=True,
        ),
        Section(
            "Train both stages",
            "Edits are trained at the layer set above. Their rivals put similar items of the "
            "history in the prompt (retrieval), or train a small adapter (LoRA) for each user.",
            View(
                PAPER.experiment("train"),
                (Plot(_weights), Plot(_swaps)),
                _say_trained,
                more=(Plot(_own_plane), Html(answers.answers)),
                verb="Train",
            ),
            ("dataset", "history", "personal", "ask"),
        ),
    ),
    evidence=(Plot(_weights), Plot(_users)),
    measure="accuracy on later items (higher is better)",
    card=_CARD,
)
