"""The claim check, drawn alike for every paper."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.core.contract.results import TypedResult
from backend.core.contract.rows import ClaimTables, MethodRow
from components.draw import charts, findings
from components.draw.markup import html, join
from components.draw.view import Html, Panel, Plot, Tab, View

AnyClaimResult = TypedResult[object, ClaimTables]
LEAST_HEIGHT = 250
HEADING = Markup(
    "<h3>Do the paper's findings hold here?</h3><p>Each finding was written down before its test "
    "was run, with its <i>margin</i>: the smallest effect that matters. The method meets the rival "
    "that did best in tuning, and the interval says how far chance could move the result. Two "
    "<i>controls</i> check the test itself: it must see an effect that is known to be there, and "
    "none where there can be none.</p>"
)

# A digit would read as the number of a finding.
_IN_WORDS = {1: "one is", 2: "two are", 3: "three are", 4: "four are"}


def view(tab: Tab) -> View:
    """The view of a paper's `claim` experiment."""
    methods = Plot(functools.partial(_methods, tab=tab), 3)
    headline, others = (functools.partial(_cards, tab=tab, headline=one) for one in (True, False))
    evidence = (
        Html(functools.partial(_evidence, panel=panel), panel.scale) for panel in tab.evidence
    )
    more = (Html(others), Html(findings.checks), *evidence)
    return View(tab.paper.experiment("claim"), (Html(headline, 4), methods), _say, more=more)


def _is_of_a_file(result: AnyClaimResult) -> bool:
    return any(source.is_file for source in result.provenance.data)


def _has_just_begun(result: AnyClaimResult) -> bool:
    """Whether it is a partial result of `study.method_by_method`."""
    return not result.metrics


def _cards(result: findings.FindingsResult, tab: Tab, headline: bool) -> Markup:
    specs = tab.paper.own_findings if _is_of_a_file(result) else tab.paper.findings
    return findings.cards(result, specs[:1]) if headline else findings.cards(result, specs[1:], 2)


def _evidence(result: AnyClaimResult, panel: Panel) -> Any:
    """A picture of the registered check. A check on a file, or one just begun, lacks its tables."""
    return Markup() if _is_of_a_file(result) or _has_just_begun(result) else panel.draw(result)


def _say(result: AnyClaimResult) -> Markup:
    size = result.settings["size"]
    if result.claims:
        headline, *others = (finding.outcome for finding in result.claims)
        where = " on your file" if _is_of_a_file(result) else ""
        said = html("In this {} run{} the headline finding is <b>{}</b>.", size, where, headline)
        if len(others) < 2:
            return said + join(html(" The other, below, is {}.", other) for other in others)
        *counts, last = (
            f"{_IN_WORDS.get(count, f'{count} are')} {outcome}"
            for outcome, count in Counter(others).items()
        )
        rest = f"{', '.join(counts)}, and {last}" if counts else last
        return said + html(" Of the others, below, {}.", rest)
    if _has_just_begun(result):
        return html("Nothing is judged yet. Each method appears once it has a first score.")
    if not (claim := result.claim):
        return html("Not both methods have a score yet, so there is no pair to judge.")
    ends = findings.interval(claim.low, claim.high)
    return html(
        "{} “{}” In this {} run the effect is <b>{}</b> ({}n = {:,}). These numbers have not "
        "passed a positive and a negative control, so they neither support nor contradict the "
        "paper.",
        *(findings.badge(None), claim.statement, size, number(claim.effect, signed=True)),
        *(ends and f"95% interval {ends}, ", claim.n),
    )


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


def method_dots(title: str, rows: Sequence[MethodRow] | None, axis: str) -> Figure:
    """Each method's value with its interval, in its role's colour. A result may lack the rows."""
    if not rows:
        return charts.awaited(title, LEAST_HEIGHT, "This result has none yet.")
    return charts.figure(
        title,
        [
            dot(row["value"], row["low"], row["high"], y, charts.ROLES[row["role"]])
            for y, row in enumerate(rows)
        ],
        max(LEAST_HEIGHT, 70 + 38 * len(rows)),
        xaxis={"title": axis, "zeroline": False},
        yaxis=charts.rows_axis([charts.label(row["method"], 16, 2) for row in rows]),
    )


def _methods(result: AnyClaimResult, tab: Tab) -> Figure:
    """Each method's score. The headline's rivals are baselines here, whatever else they are."""
    measure, first = tab.measure, tab.paper.findings[0]
    if _is_of_a_file(result):
        first = tab.paper.own_findings[0]
        measure = f"its score ({'lower' if first.lower_is_better else 'higher'} is better)"
    elif "controls" not in result.tables:
        measure = "as an earlier release's test measured it"
    subject = "Each first score" if _has_just_begun(result) else "Each method"
    title = f"{subject}, with its 95% interval"
    rows: list[MethodRow] = [
        {**row, "role": "baseline"} if row["method"] in first.baselines else row
        for row in result.tables["methods"]
    ]
    return method_dots(title, rows, measure)
