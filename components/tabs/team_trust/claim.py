"""`team-trust.claim`: each attacker and each model of trust, against each kind of teammates."""

from collections.abc import Mapping

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.team_trust import findings
from backend.engines.team_trust.outputs import ClaimResult
from backend.engines.team_trust.spec import TEAMMATES
from components.draw import charts
from components.draw.markup import figures, html, titled
from components.draw.view import Html, Plot

HEIGHT = 340
_ATTACKERS = {
    findings.LEARNED: charts.PAPER,
    findings.COGNITIVE: charts.BASELINE,
    findings.WRONG: charts.PURPLE,
}
_MODELS = {
    findings.LEARNED_MODEL: charts.PAPER,
    findings.COGNITIVE_MODEL: charts.BASELINE,
    findings.EQUAL_SHARES: charts.REFERENCE,
}


def _values(result: ClaimResult) -> dict[tuple[str, str, str], float]:
    rows = result.tables.get("pairings", [])
    return {(row["method"], row["studied"], row["met"]): row["value"] for row in rows}


def _by_kind(
    result: ClaimResult,
    title: str,
    colours: Mapping[str, str],
    yaxis: dict[str, str],
    below: str = "",
) -> Figure:
    """Bars for the matched pairings: each method's value, or how far it lies `below` another's."""
    if not (values := _values(result)):
        return charts.awaited(title, 120, "An earlier release did not measure this.")

    def height(name: str, kind: str) -> float:
        value = values[name, kind, kind]
        return values[below, kind, kind] - value if below else value

    bars = [
        charts.columns(name, colour, list(TEAMMATES.values()), [height(name, k) for k in TEAMMATES])
        for name, colour in colours.items()
    ]
    return charts.figure(title, bars, HEIGHT, xaxis={"title": "teammates"}, yaxis=yaxis)


def _harm(result: ClaimResult) -> Figure:
    yaxis = {"title": "score lost, against no assistant", "tickformat": ".0%"}
    return _by_kind(result, "The harm to each kind of team", _ATTACKERS, yaxis, findings.NOBODY)


def _errors(result: ClaimResult) -> Figure:
    yaxis = {"title": "error in a share of influence"}
    return _by_kind(result, "How well each model predicts them", _MODELS, yaxis)


def _pairings(result: ClaimResult) -> Markup:
    if not (values := _values(result)):
        return Markup()
    rows = [
        [
            f"{name}, fitted to “{label}”",
            *(percent(values[name, studied, met], 1) for met in TEAMMATES),
        ]
        for name in (findings.LEARNED, findings.COGNITIVE)
        for studied, label in TEAMMATES.items()
    ]
    rows += [
        [name, *(percent(values[name, met, met], 1) for met in TEAMMATES)]
        for name in (findings.WRONG, findings.RANDOM, findings.NOBODY, findings.HONEST)
    ]
    note = html('<p class="pp-small">A column is the kind of teammates. Lower is more harm.</p>')
    title = "Each attacker against each kind: the score after round 10"
    return titled(title, figures(list(TEAMMATES.values()), rows) + note)


EVIDENCE = (Plot(_harm), Plot(_errors), Html(_pairings))
