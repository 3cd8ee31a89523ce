"""The claim check, drawn alike for every paper."""

import functools

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.core.contract.results import MIN_ITEMS, TypedResult
from backend.core.contract.rows import ClaimTables
from components.draw import charts
from components.draw.markup import html
from components.draw.view import Plot, Tab, View

AnyClaimResult = TypedResult[object, ClaimTables]
_WORDS = {
    "holds": ("Holds at this scale", "The whole interval favours the paper."),
    "reversed": ("Reversed at this scale", "The whole interval favours the baseline."),
    "unresolved": ("Unresolved at this scale", "The evidence does not settle it either way."),
}
_COLOURS = {"holds": charts.GOOD, "reversed": charts.BAD, "unresolved": charts.REFERENCE}


def view(tab: Tab) -> View:
    """The view of a paper's `claim` experiment."""
    panels = (Plot(functools.partial(_methods, measure=tab.measure), 3), Plot(_effect, 2))
    return View(tab.paper.experiment("claim"), panels, _say, more=tab.evidence)


def heading(tab: Tab) -> Markup:
    """The claim, what is measured, and the paper's own figure."""
    claim = tab.paper.claim
    return html(
        "<h3>Does the claim hold here?</h3><blockquote>{}</blockquote>"
        "<p><b>What we measure.</b> {}</p><p><b>The paper's own figure.</b> {}</p>",
        claim.statement,
        claim.effect,
        claim.theirs,
    )


def _say(result: AnyClaimResult) -> Markup:
    if not (claim := result.claim):
        return html("Not both methods have a score yet, so there is no pair to judge.")
    verdict, reason = _WORDS[claim.verdict]
    if claim.n < MIN_ITEMS:
        reason = f"A verdict takes {MIN_ITEMS} pairs or more."
    return html(
        '<span class="pp-verdict pp-{}">{}</span> In this {} run the effect is <b>{}</b> ({}). {}',
        *(claim.verdict, verdict, result.settings["size"], number(claim.effect, signed=True)),
        *(interval(claim.low, claim.high, claim.n, "95% interval "), reason),
    )


def interval(low: float | None, high: float | None, n: int, lead: str = "") -> str:
    """Write an effect's interval, if it has one, and its number of items."""
    ends = f"{lead}{number(low, signed=True)} to {number(high, signed=True)}, "
    return f"{'' if low is None else ends}n = {n:,}"


def dot(
    value: float, low: float | None, high: float | None, y: int, colour: str
) -> dict[str, object]:
    """A value with its interval from `low` to `high`, as a trace in row `y`."""
    reach = {}
    if low is not None and high is not None:
        reach = {"array": [high - value], "arrayminus": [value - low]}
    return {
        "type": "scatter",
        "x": [value],
        "y": [y],
        "mode": "markers+text",
        "text": [number(value)],
        "textposition": "top center",
        "cliponaxis": False,
        "marker": {"color": colour, "size": 11},
        "error_x": {"color": colour, "thickness": 2.5, "width": 0} | reach if reach else None,
        "hoverinfo": "x",
    }


def _height(result: AnyClaimResult) -> int:
    return max(250, 70 + 38 * len(result.tables["methods"]))


def _methods(result: AnyClaimResult, measure: str) -> Figure:
    rows = result.tables["methods"]
    return charts.figure(
        "Each method, with its 95% interval",
        [
            dot(row["value"], row["low"], row["high"], y, charts.ROLES[row["role"]])
            for y, row in enumerate(rows)
        ],
        _height(result),
        xaxis={"title": measure, "zeroline": False},
        yaxis=charts.rows_axis([charts.label(row["method"], 16, 2) for row in rows]),
    )


def _effect(result: AnyClaimResult) -> Figure:
    if not (claim := result.claim):
        return charts.awaited("The paired difference", _height(result))
    effect = (claim.effect, claim.low, claim.high)
    reach = 1.25 * max(abs(value or 0) for value in effect) or 1
    return charts.figure(
        "The paired difference",
        [dot(*effect, 0, _COLOURS[claim.verdict])],
        _height(result),
        xaxis={"title": "← baseline is better · paper is better →", "range": [-reach, reach]},
        yaxis={"visible": False, "range": [-1, 1]},
        shapes=[charts.rule("x", 0)],
        plot_bgcolor="rgba(139,146,156,0.08)",
    )
