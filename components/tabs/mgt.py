"""Text detection: a text coloured before and after calibration, and its place among others."""

from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Result
from backend.engines.mgt.spec import PAPER
from components import charts
from components.markup import coloured_text, html, join, scale_key, tint, titled
from components.view import Html, Plot, Tab, View, number

HUMAN, MACHINE = charts.GOOD, charts.PURPLE
_NAMES = {"raw": "Raw: each token alone", "calibrated": "Calibrated: neighbours compared notes"}


def _text(result: Result, kind: str) -> Markup:
    neutral = number(result, f"neutral_{kind}")
    reach = 1.2 * min(neutral, 1 - neutral)
    tokens = []
    for row in result.tables["tokens"]:
        if (belief := row[kind]) is None:
            tokens.append((row["token"], "none", "The first token has no score."))
            continue
        say = row["weight"] if kind == "calibrated" else 1
        colour = tint(
            MACHINE if belief > neutral else HUMAN, min(abs(belief - neutral) / reach, 1) * say
        )
        tokens.append((row["token"], colour, f"{belief:.2f}, with weight {say:.2f}"))
    key = scale_key("human-like", "machine-like", tint(HUMAN, 1), "transparent", tint(MACHINE, 1))
    return titled(_NAMES[kind], coloured_text(tokens) + key)


def _percentiles(result: Result, score: str, author: str) -> dict[int, float]:
    rows = result.tables["reference"]
    return {
        r["percentile"]: r["value"] for r in rows if (r["score"], r["author"]) == (score, author)
    }


def _place(result: Result, score: str) -> Figure:
    boxes: list[dict[str, Any]] = []
    marks = {"lowerfence": 5, "q1": 25, "median": 50, "q3": 75, "upperfence": 95}
    for y, (author, colour) in enumerate((("human", HUMAN), ("machine", MACHINE))):
        known = _percentiles(result, score, author)
        spread = {mark: [known[level]] for mark, level in marks.items()}
        boxes.append(
            {
                "type": "box",
                "orientation": "h",
                "y": [y],
                "width": 0.6,
                "marker": {"color": colour},
                "hoverinfo": "x",
            }
            | spread
        )
    if (value := result.metrics[score]) is not None:
        colour = charts.PAPER if score == "score" else charts.BASELINE
        line = {"color": colour, "width": 3}
        boxes.append(
            {
                "type": "scatter",
                "mode": "lines+text",
                "x": [value] * 2,
                "y": [1.5, -0.5],
                "line": line,
                "text": ["", "this text"],
                "textposition": "top center",
                "cliponaxis": False,
                "hoverinfo": "x",
            }
        )
    title = "calibrated score" if score == "score" else "raw mean score (nats)"
    return charts.figure(
        "",
        boxes,
        135,
        margin={"l": 8, "r": 24, "t": 18, "b": 8},
        xaxis={"title": f"{title}, among known texts", "zeroline": False},
        yaxis=charts.rows_axis(["human", "machine"]),
    )


def _texts(result: Result) -> Markup:
    """Only an uploaded table has more than one."""
    rows = result.tables["texts"]
    if len(rows) == 1:
        return Markup()
    cells = join(
        html(
            "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>",
            row["item"],
            row["tokens"],
            *("too short" if row[s] is None else f"{row[s]:.3f}" for s in ("raw_score", "score")),
        )
        for row in rows[:200]
    )
    table = (
        '<div class="pp-text" tabindex="0"><table><tr><th>Text</th><th>Tokens</th><th>Raw</th>'
        "<th>Calibrated</th></tr>{}</table></div>"
    )
    first = " (the first 200; CSV has all)" if len(rows) > 200 else ""
    return titled(f"All {len(rows):,} texts{first}", html(table, cells))


def _say(result: Result) -> Markup:
    if result.metrics["score"] is None:
        return html("This text is too short to score. Choose another under “Text to show”.")

    def above(author: str) -> str:
        passed = [
            p
            for p, v in _percentiles(result, "score", author).items()
            if number(result, "score") > v
        ]
        return f"over {max(passed)}%" if passed else "under 5%"

    return html(
        "Calibrated, this text is more machine-like than <b>{} of known human texts</b> and {} of "
        "known machine texts. A score is no proof of who wrote it.",
        above("human"),
        above("machine"),
    )


_CARD = join(
    html(
        '<rect x="{}" y="{}" width="26" height="14" rx="3" fill="{}"/>',
        *(17 + 30 * x, 10 + 19 * y + 16 * (y > 1), MACHINE if mark == "m" else HUMAN),
    )
    for y, line in enumerate(["mmhmmmh", "hmhhmhh", "mmmmmmm", "hhhhhhh"])
    for x, mark in enumerate(line)
)

TAB = Tab(
    paper=PAPER,
    intro="Machines favour predictable words, so detectors score how predictable each token (word "
    "piece) is. Single scores are noisy. Calibration lets neighbours agree, and fades the start.",
    controls=("text", "detector", "iterations"),
    views=(
        View(
            PAPER.experiment("detect"),
            (Html(lambda r: _text(r, "raw")), Html(lambda r: _text(r, "calibrated"))),
            _say,
            under=(Plot(lambda r: _place(r, "raw_score")), Plot(lambda r: _place(r, "score"))),
            more=(Html(_texts),),
        ),
    ),
    reading=("column", "item", "max_tokens", "header_row", "decimal", "encoding"),
    measure="AUROC (higher is better)",
    card=_CARD,
)
