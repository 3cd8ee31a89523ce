"""ConCM: prototypes moving to their targets on a ring, and a class of one's own."""

import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.concm.spec import CALIBRATED, CONCM, FIXED, MATCHED, PAPER, PLAIN
from components.draw import answers, charts
from components.draw.markup import frames, html, join, legend, titled
from components.draw.planes import Plane, frame_at, player
from components.draw.view import Html, Plot, Section, Tab, View, number

COLOURS = {
    CONCM: charts.PAPER,
    FIXED: charts.BASELINE,
    MATCHED: charts.PURPLE,
    CALIBRATED: charts.GOOD,
    PLAIN: charts.REFERENCE,
}
_DISC = Plane((-1.36, 1.36), (-1.36, 1.36), 340, 340)
_TITLES = {"base": "Old classes", "novel": "New classes", "harmonic": "Both: the harmonic mean"}


def _ring(result: Result, name: str, now: int) -> Markup:
    own, classes = (
        [row for row in result.tables["frames"] if row["method"] == name],
        result.tables["classes"],
    )
    marks = [html('<circle cx="170" cy="170" r="125" fill="#8b929c14" stroke="#8b929c60"/>')]
    for k, kind in enumerate(classes):
        x, y = (turn(2 * math.pi * k / len(classes)) for turn in (math.sin, math.cos))
        there = [k < len(row["match"]) for row in own]
        reach = [max(row["match"][k], 0) if on else 0 for row, on in zip(own, there, strict=True)]
        xs, ys = [_DISC.x(r * x) for r in reach], [_DISC.y(r * y) for r in reach]
        marks.append(
            html(
                '<g {0}><title>{1}</title><circle cx="{2}" cy="{3}" r="18" fill="#f2f4f7"/><image '
                'href="{4}" x="{5:.1f}" y="{6:.1f}" width="36" height="36"/><line x1="{7}" '
                'y1="{8}" {9} stroke="{10}"/><circle r="{11}" {12} fill="{10}"/></g>',
                *(
                    frames(now, opacity=list(map(int, there))),
                    kind["name"],
                    _DISC.x(1.2 * x),
                    _DISC.y(1.2 * y),
                ),
                *(
                    kind["picture"],
                    _DISC.x(1.2 * x) - 18,
                    _DISC.y(1.2 * y) - 18,
                    _DISC.x(x),
                    _DISC.y(y),
                ),
                *(frames(now, x2=xs, y2=ys), charts.PAPER if kind["new"] else charts.BASELINE),
                *(6 if kind["new"] else 4, frames(now, cx=xs, cy=ys)),
            )
        )
    said = [
        f"old {r['base']:.0%}" + (f", new {r['novel']:.0%}" if r["stage"] else "") + " right"
        for r in own
    ]
    return html(
        "<div>{}<b>{}</b>: <span {}>{}</span></div>",
        *(_DISC.svg(f"{name}: each class's prototype and its target", join(marks)), name),
        *(frames(now, text=said), said[now]),
    )


def _rings(result: Result) -> Markup:
    stages = [row["stage"] for row in result.tables["frames"] if row["method"] == CONCM]
    said = [
        f"Stage {n}, epoch {i - stages.index(n)}" if n else "Base classes"
        for i, n in enumerate(stages)
    ]
    now = frame_at(result.settings["moment"], len(said))
    body = html(
        '<div class="pp-squares">{}</div>',
        join(_ring(result, name, now) for name in (CONCM, FIXED)),
    )
    caption = html("<span {}>{}</span>", frames(now, text=said), said[now])
    key = legend({"an old class": charts.BASELINE, "a new one": charts.PAPER})
    title = Markup(
        "Each class's mean, pulled to its target<small>At the rim it is there; in the middle, at "
        "right angles.</small>"
    )
    return titled(title, body + player("moment", now, len(said), 450, caption) + key)


def _by_stage(key: str) -> Plot:
    def draw(result: Result) -> Figure:
        lines = charts.lines(result.tables["stages"], COLOURS, "stage", key, True)
        up = {"title": "test accuracy", "tickformat": ".0%"}
        return charts.figure(
            _TITLES[key], lines, 290, xaxis={"title": "stage", "dtick": 1}, yaxis=up
        )

    return Plot(draw)


def _say(result: Result) -> Markup:
    return html(
        "A new class starts at a cosine of <b>{concm_start:.2f}</b> from its matched target, and "
        "{fixed_start:.2f} from a fixed one. Harmonic accuracy averages "
        "<b>{concm_harmonic:.0%}</b>, against {fixed_harmonic:.0%}.",
        **result.metrics,
    )


def _errors(result: Result) -> Figure:
    rows = [
        {"method": name, "error": number(result, f"{key}_error")}
        for name, key in (("The shots' mean", "plain"), ("Calibrated", "calibrated"))
    ]
    return charts.bars(
        "How wrong a new prototype is",
        rows,
        {"Calibrated": charts.PAPER},
        "error",
        "1 − cosine with the true mean",
        ".3f",
    )


def _say_compared(result: Result) -> Markup:
    if "concm_harmonic" not in result.metrics:
        return html("The methods take their turns, the simplest first.")
    return html(
        "Harmonic accuracy averages <b>{concm_harmonic:.1%}</b> with ConCM, {fixed_harmonic:.1%} "
        "with a fixed structure, and {plain_harmonic:.1%} with plain prototypes, which train "
        "nothing.",
        **result.metrics,
    )


def _taught(result: Result) -> Markup:
    rows, parts = result.tables["photos"], []
    for i, name in enumerate(dict.fromkeys(row["class"] for row in rows)):
        images = (
            html(
                '<img src="{}" alt="{}" class="{}">',
                r["picture"],
                "Tried" if r["tried"] else "Taught",
                "pp-tried" * r["tried"],
            )
            for r in rows
            if r["class"] == name
        )
        lines = (
            html(
                '<tr><th scope="row">{}</th><td>{}</td></tr>',
                method,
                join(
                    (
                        html(
                            "<b>{guess}</b> {cosine:.2f}" if g["right"] else "{guess} {cosine:.2f}",
                            **g,
                        )
                        for g in own
                    ),
                    " · ",
                ),
            )
            for method in (CONCM, PLAIN)
            if (
                own := [
                    g for g in result.tables["guesses"] if (g["photo"], g["method"]) == (i, method)
                ]
            )
        )
        parts.append(
            html(
                '<p class="pp-label">{}</p><div class="pp-photos">{}</div><table class="pp-list '
                'pp-answers"><tbody>{}</tbody></table>',
                *(name, join(images), join(lines)),
            )
        )
    title = Markup("Its nearest classes<small>The framed photo was not taught.</small>")
    return titled(title, join(parts) + answers.files(result.tables.get("files", [])))


def _parts(result: Result) -> Figure:
    title = "What the memory's guess draws on"
    if not (rows := result.tables.get("parts")):
        return charts.awaited(title, 200)
    return charts.bars(
        title,
        [row | {"method": row["part"]} for row in rows],
        {rows[0]["part"]: charts.PAPER},
        "weight",
        "attention",
    )


def _say_taught(result: Result) -> Markup:
    if not (rows := result.tables["guesses"]):
        return html("Looking at the photos.")
    return html(
        "With the sixty old classes to choose from too, ConCM takes the untaught photo for "
        "<b>“{}”</b>. It names {right} of {classes} right.",
        rows[0]["guess"],
        **result.metrics,
    )


_CARD = Markup(
    '<circle cx="120" cy="55" r="46" fill="#8b929c14" stroke="#8b929c"/><g '
    'stroke-linecap="round"><path d="M120 9v10M164 41l-10 3M147 92l-6-8M93 92l6-8" '
    'stroke="#e69f00" stroke-width="2"/><path d="M120 19h0M154 44h0M141 84h0M99 84h0" '
    'stroke="#e69f00" stroke-width="10"/><path d="M76 41l30 11" stroke="#2b8cd6" '
    'stroke-width="2"/><path d="M106 52h0" stroke="#2b8cd6" stroke-width="16"/></g>'
)
_ACCURACIES = tuple(map(_by_stage, _TITLES))

TAB = Tab(
    paper=PAPER,
    intro="Sixteen creatures are known well, and two more arrive at each stage. Every class gets a "
    "target far from all others. ConCM moves the targets to meet the newcomers.",
    controls=("shots", "alpha", "base_weight"),
    views=(
        View(PAPER.experiment("stages"), (Html(_rings),), _say, more=(*_ACCURACIES, Plot(_errors))),
    ),
    sections=(
        Section(
            "Teach it a class",
            "It knows sixty classes of CIFAR-100, from apple to pine tree. Add one: our creature, "
            "or a few photos under “Your own data”.",
            View(
                PAPER.experiment("teach"),
                (Html(_taught, 3), Plot(_parts, 2)),
                _say_taught,
                verb="Teach",
            ),
            ("name", "parts"),
        ),
        Section(
            "Which half does the work?",
            "ConCM matches the targets and calibrates the prototypes. Here each is also tried "
            "alone, with the settings above.",
            View(PAPER.experiment("compare"), _ACCURACIES, _say_compared),
            ("dataset",),
        ),
    ),
    measure="mean harmonic accuracy (higher is better)",
    card=_CARD,
)
