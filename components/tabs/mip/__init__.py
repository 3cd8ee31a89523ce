"""MIP: three policies pushing a T, with each pass's plan, and five variants in training."""

import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.mip.spec import GOAL, MADE, NAMES, OUTLINE, PAPER, PUSHER
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import frames, html, join, legend, titled
from components.draw.planes import Plane, frame_at, player
from components.draw.view import Html, Plot, Section, Tab, View

COLOURS = dict(
    zip(
        NAMES.values(),
        (charts.PAPER, charts.BASELINE, charts.PURPLE, charts.GOOD, charts.BAD),
        strict=True,
    )
)
_TABLE, _EVERY = Plane((0, 512), (512, 0), 512, 512), 2
_T = _TABLE.points(OUTLINE)


def _posed(x: float, y: float, angle: float) -> str:
    return f"translate({x:.0f} {y:.0f}) rotate({math.degrees(angle):.0f})"


def _table(episode: Record, count: int, now: int) -> Markup:
    """An episode that is over stays at its end."""
    last, colour = len(episode["states"]) - 1, COLOURS[episode["method"]]
    steps = [min(i * _EVERY, last) for i in range(min(count, math.ceil(last / _EVERY) + 1))]
    now, states = min(now, len(steps) - 1), [episode["states"][step] for step in steps]
    firsts, finals = (
        [
            "" if step == last else _TABLE.points(episode["plans"][step // MADE][which][1::2])
            for step in steps
        ]
        for which in (0, 1)
    )
    marks = html(
        '<rect x="2" y="2" width="508" height="508" rx="14" fill="#8b929c14" stroke="#8b929c" '
        'stroke-width="2"/><polygon points="{0}" transform="{1}" fill="#009e7340" stroke="#009e73" '
        'stroke-width="3"/><polyline points="{2}" fill="none" stroke="{3}" stroke-width="2" '
        'opacity="0.3"/><polygon points="{0}" {4} fill="#8b929cd0"/><g fill="none" '
        'stroke-linecap="round" stroke-linejoin="round"><polyline {5} stroke="{3}" '
        'stroke-width="8"/><polyline {6} stroke="var(--body-text-color)" stroke-width="4" '
        'stroke-dasharray="1 9"/></g><circle r="{7}" {8} fill="{3}"/>{9}',
        *(_T, _posed(*GOAL), _TABLE.points((round(s[0]), round(s[1])) for s in states), colour),
        frames(now, transform=[_posed(*state[2:]) for state in states]),
        *(frames(now, points=finals), frames(now, points=firsts), PUSHER),
        frames(now, cx=[round(s[0]) for s in states], cy=[round(s[1]) for s in states]),
        _TABLE.places(PAPER.controls, "x", "y"),
    )
    said = [f"{episode['coverage'][step]:.0%} covered" for step in steps]
    return html(
        "<div>{}<b>{}</b>: <span {}>{}</span></div>",
        _TABLE.svg(f"{episode['method']} pushing the T", marks),
        *(episode["method"], frames(now, text=said), said[now]),
    )


def _tables(result: Result) -> Markup:
    episodes = result.tables["episodes"]
    count = math.ceil(max(len(one["states"]) - 1 for one in episodes) / _EVERY) + 1
    now, said = (
        frame_at(result.settings["moment"], count),
        [f"{i * _EVERY / 10:.1f} s" for i in range(count)],
    )
    body = html(
        '<div class="pp-squares">{}</div>', join(_table(one, count, now) for one in episodes)
    )
    caption = html("<span {}>{}</span>", frames(now, text=said), said[now])
    title = (
        "Push the T onto its outline<small>Dotted: the first pass's plan. Bold: the last pass's. "
        "Click to move the T.</small>"
    )
    return titled(
        Markup(title),
        body + player("moment", now, count, 80, caption) + legend({"the goal": charts.GOOD}),
    )


def _coverage(result: Result) -> Figure:
    lines = [
        charts.line(
            one["method"],
            COLOURS[one["method"]],
            [i / 10 for i in range(len(one["coverage"]))],
            one["coverage"],
        )
        for one in result.tables["episodes"]
    ]
    up = charts.SHARE
    across = {"title": "seconds (the dashed line is success)"}
    return charts.figure(
        "How much of the outline is covered",
        lines,
        240,
        xaxis=across,
        yaxis=up,
        shapes=[charts.rule("y", 0.95)],
    )


def _say(result: Result) -> Markup:
    told = (
        html("{method} finishes in <b>{seconds:.1f} s</b>", **row)
        if row["score"] == 1
        else html("{} gets <b>{:.0%}</b> of the way", row["method"], min(row["score"], 0.99))
        for row in result.tables["scores"]
    )
    return html(
        "From this start, {}. One start is luck: the claim check has hundreds.", join(told, "; ")
    )


def _curve(title: str, key: str) -> Plot:
    def draw(result: Result) -> Figure:
        lines = charts.lines(result.tables["curve"], COLOURS, "step", key)
        across = charts.steps_axis(result.settings["steps"])
        return charts.figure(
            title, lines, 300, xaxis=across, yaxis={"title": "mean distance", "rangemode": "tozero"}
        )

    return Plot(draw)


def _fit(result: Result) -> Figure:
    if rows := result.tables["pushes"]:
        return charts.bars(
            "Playing Push-T, from ten starts", rows, COLOURS, "score", "best coverage"
        )
    if not (rows := result.tables["fit"]):
        last = result.tables["curve"][-len(NAMES) :]
        return charts.bars(
            "Straying, at the latest step", last, COLOURS, "off", "mean distance", ".3~g"
        )
    lines = [
        charts.line(r["method"], COLOURS.get(r["method"], charts.REFERENCE), r["c"], r["first"])
        for r in rows[:4]
    ]
    points = result.tables["points"]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "name": "Trained on",
        "marker": {"color": charts.REFERENCE},
    }
    dots |= {"x": column(points, "c"), "y": column(points, "first")}
    across = {"title": "the observation c (each tenth has its own subspace)", "dtick": 0.1}
    return charts.figure(
        "The toy: one of the action's eight numbers", [*lines, dots], 300, xaxis=across
    )


def _say_trained(result: Result) -> Markup:
    return html(
        "On held-out observations MIP errs by <b>{mip_error:.3g}</b> and regression by "
        "{regression_error:.3g}. From the demonstrator's kind of action they stray by "
        "<b>{mip_off:.3g}</b> and {regression_off:.3g}, and flow by {flow_off:.3g}.",
        **result.metrics,
    )


def _times(result: Result) -> Figure:
    return charts.bars(
        "The network's time per action",
        result.tables["times"],
        COLOURS,
        "milliseconds",
        "milliseconds",
        ".2~g",
    )


_CARD = Markup(
    '<path d="M130 22h84v22h-31v52h-22V44h-31z" fill="#009e7340" stroke="#009e73" '
    'stroke-width="2"/><path d="M130 22h84v22h-31v52h-22V44h-31z" transform="rotate(-24 120 150)" '
    'fill="#8b929c"/><path d="M30 88Q60 100 108 72" fill="none" stroke="#2b8cd6" '
    'stroke-width="4"/><circle cx="30" cy="88" r="10" fill="#2b8cd6"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="A policy maps what a robot sees to its next moves. Regression guesses once; flow "
    "refines noise in nine passes. MIP guesses, then cleans up its guess. All copied the same "
    "people.",
    controls=("angle", "x", "y", "third"),
    views=(View(PAPER.experiment("rollout"), (Html(_tables),), _say, more=(Plot(_coverage),)),),
    sections=(
        Section(
            "Train all five",
            "The paper says that noise and a second pass do not fit better, but keep a policy's "
            "mistakes to the kind of action that the demonstrator takes (the manifold).",
            View(
                PAPER.experiment("train"),
                (
                    _curve("From the right action", "error"),
                    _curve("From the right kind of action", "off"),
                ),
                _say_trained,
                more=(Plot(_fit, 3), Html(answers.answers, 2)),
                verb="Train",
            ),
            ("dataset", "steps", "later", "ask"),
        ),
    ),
    evidence=(Plot(_times),),
    reading=("actions",),
    measure="best coverage (higher is better)",
    card=_CARD,
)
