"""Draws a result that came from a file: it may be of an older release, or have been edited."""

import json
import re
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core import catalog
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Record, Result
from components.draw import charts
from components.draw.markup import folded, html, join, titled
from components.draw.view import Panel, Plot, View

MAX_ROWS, MAX_COLUMNS, WIDEST_CELL = 100, 30, 200
MAX_METRICS_SHOWN = 6
_MISSING = "The file has no data for this picture"
_FOREIGN_TAG = re.compile(r"<(?!/?(?:b|br|extra)>)")


def _completed(result: Result) -> Result:
    """Fill in the defaults of settings that the saved result does not have."""
    defaults = catalog.find(result.experiment)[0].defaults
    return result.model_copy(update={"settings": defaults | result.settings})


def picture(panel: Panel, result: Result) -> Figure | Markup:
    """The panel's picture, or word that it cannot be drawn."""
    try:
        drawn = panel.draw(_completed(result))
        if isinstance(drawn, Figure):
            spec = json.dumps(json.loads(drawn.to_json()))
            return Figure(json.loads(_FOREIGN_TAG.sub("&lt;", spec)))
        return drawn
    except Exception:
        if isinstance(panel, Plot):
            return charts.awaited(_MISSING, 80, "")
        return titled(_MISSING, Markup())


def sentence(view: View, result: Result) -> Markup:
    """The view's sentence, or else the first metrics."""
    try:
        said = view.say(_completed(result))
    except Exception:
        said = Markup()
    if said and not re.search(r"(?<![a-z])nan(?![a-z])", said):
        return said
    first = list(result.metrics.items())[:MAX_METRICS_SHOWN]
    return join((html("{}: <b>{}</b>", name, _cell(value)) for name, value in first), " · ")


def _cell(value: Any) -> str:
    text = "" if value is None else number(value, 6) if isinstance(value, float) else str(value)
    return text if len(text) <= WIDEST_CELL else text[:WIDEST_CELL] + "…"


def table(rows: list[Record]) -> Markup:
    """A table's first rows."""
    shown = rows[:MAX_ROWS]
    names = list(dict.fromkeys(name for row in shown for name in row))
    body = join(
        html(
            "<tr>{}</tr>",
            join(html("<td>{}</td>", _cell(row.get(n))) for n in names[:MAX_COLUMNS]),
        )
        for row in shown
    )
    cut = len(rows) > MAX_ROWS or len(names) > MAX_COLUMNS
    return html(
        '<div class="pp-tall" tabindex="0"><table class="pp-list"><thead><tr>{}</tr></thead>'
        '<tbody>{}</tbody></table></div><p class="pp-small">{}</p>',
        join(html("<th>{}</th>", name) for name in names[:MAX_COLUMNS]),
        body,
        "Only the start is shown. The JSON has all of it." if cut else "",
    )


def numbers(result: Result) -> Markup:
    """List everything in a result as folded tables, whether or not a picture uses it."""
    parts = {
        "Metrics": [{"metric": name, "value": value} for name, value in result.metrics.items()],
        "Findings": [finding.model_dump() for finding in result.claims],
        "Claim": [result.claim.model_dump(exclude={"verdict"})] if result.claim else [],
        "Settings": [{"setting": name, "value": value} for name, value in result.settings.items()],
    }
    for name, rows in result.tables.items():
        parts[f"Table “{name}” ({counted(len(rows), 'row')})"] = rows
    return join(folded(name, table(rows)) for name, rows in parts.items() if rows)
