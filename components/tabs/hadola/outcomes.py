"""What a run comes to: the rounds' fates, accuracy, calibration, and one item's answers."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.hadola.spec import ALL, HADOLA, KEYS, PAPER, PLAIN, SEED
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import html, join, titled
from components.draw.view import Html, Plot, View
from components.tabs.hadola import gates

COLOURS = {HADOLA: charts.PAPER, PLAIN: charts.BASELINE, SEED: charts.PURPLE, ALL: charts.REFERENCE}


_FATES = {
    "kept_right": ("Kept", charts.GOOD),
    "kept_wrong": ("Kept, but wrong", charts.BAD),
    "triggered": ("Trigger", charts.PURPLE),
    "outside": ("Window", "rgba(139,146,156,0.5)"),
}


def _funnel(result: Result) -> Figure:
    rows = result.tables["funnel"]
    bars = [
        charts.columns(name, colour, column(rows, "round"), column(rows, key))
        for key, (name, colour) in _FATES.items()
    ]
    layout = {"barmode": "stack", "legend": {"traceorder": "normal"}}
    return charts.figure(
        "Each round's items",
        bars,
        320,
        xaxis={"title": "round"},
        yaxis={"title": "items"},
        **layout,
    )


def _accuracy(result: Result) -> Figure:
    lines, last = (
        charts.lines(result.tables["curve"], COLOURS, "round", "accuracy"),
        len(result.tables["funnel"]),
    )
    flat = [
        one | {"x": [0, last], "y": one["y"] * 2, "line": one["line"] | {"dash": "dash"}}
        if len(one["y"]) == 1
        else one
        for one in lines
    ]
    return charts.figure(
        "Accuracy on the test",
        flat,
        320,
        xaxis={"title": "round"},
        yaxis={"title": "HU-accuracy", "tickformat": ".1~%"},
    )


def _calibration(result: Result) -> Figure:
    even = charts.line("", charts.REFERENCE, [0, 1], [0, 1], "dot") | {"showlegend": False}
    lines = charts.lines(result.tables["calibration"], COLOURS, "model", "people", True)
    across, up = (
        {"title": title, "tickformat": ".0%"}
        for title in ("the model's confidence", "annotators' weight on its answer")
    )
    return charts.figure(
        "Is it as sure as people are?", [even, *lines], 320, xaxis=across, yaxis=up
    )


def _opinions(result: Result) -> Markup:
    if not (rows := result.tables.get("opinions")):
        return answers.awaited("One item")
    (item,), names = result.tables["item"], list(dict.fromkeys(column(rows, "method")))
    picture = gates.drawn(item["pixels"]) if "pixels" in item else item.get("picture")
    shown = (
        html('<img src="{}" alt="The item">', picture)
        if picture
        else html("<b>{}</b>", item["text"])
    )
    heavy = [
        a
        for a in dict.fromkeys(column(rows, "answer"))
        if any(r["answer"] == a and r["share"] > 0.04 for r in rows)
    ]
    body = (
        html(
            '<tr><th scope="row">{}</th>{}</tr>',
            answer,
            join(
                html(
                    '<td><i style="width:{0:.0%};background:{1}"></i>{2:.0%}</td>',
                    0.45 * r["share"],
                    COLOURS.get(r["method"], charts.GOOD),
                    r["share"],
                )
                for r in rows
                if r["answer"] == answer
            ),
        )
        for answer in heavy
    )
    table = html(
        '<div class="pp-item">{}<span class="pp-small">{}</span></div><table class="pp-list '
        'pp-opinions"><thead><tr><td></td>{}</tr></thead><tbody>{}</tbody></table>{}',
        *(shown, f"{item['tier']} human uncertainty" if "tier" in item else "yours"),
        *(
            join(html("<th>{}</th>", name) for name in names),
            join(body),
            answers.files(result.tables.get("files", [])),
        ),
    )
    return titled("One item: who answers what", table)


def _finals(result: Result) -> Figure:
    rows = [
        {"method": n, "accuracy": result.metrics[f"{k}_accuracy"]}
        for n, k in KEYS.items()
        if f"{k}_accuracy" in result.metrics
    ]
    return charts.bars(
        "After the last round", rows, COLOURS, "accuracy", "HU-accuracy", ".1%"
    ).update_layout(height=340)


def _say(result: Result) -> Markup:
    words = "The gates keep <b>{kept:.0%}</b> of what is drawn"
    if None not in (result.metrics["kept_right"], result.metrics["dropped_right"]):
        words += (
            ", with {kept_right:.0%} of its labels right, against {dropped_right:.0%} of the rest"
        )
    words += (
        ". Scored by people's confidence in its answers (HU-accuracy), HaDola ends at "
        "<b>{hadola_accuracy:.1%}</b>"
    )
    if "seed_accuracy" in result.metrics:
        words += (
            ", plain self-training at {plain_accuracy:.1%}, and the seed alone at "
            "{seed_accuracy:.1%}"
        )
    return html(words + ".", **result.metrics)


OPENING = View(
    PAPER.experiment("funnel"),
    (Html(gates.plane, 3), Html(gates.way, 2)),
    _say,
    more=(Plot(_funnel), Plot(_accuracy), Html(_opinions), Plot(_calibration)),
)
TRAINING = View(
    PAPER.experiment("train"),
    (Plot(_finals), Plot(_funnel)),
    _say,
    more=(Html(answers.digit), Html(_opinions), Plot(_calibration)),
    verb="Train",
)
