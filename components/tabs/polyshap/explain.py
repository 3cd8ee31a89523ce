"""`polyshap.explain`: one prediction taken apart, an editor for its row, and all rows at once."""

import json
import re
from collections import defaultdict
from typing import Any

import numpy as np
from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, number
from backend.engines.polyshap.outputs import (
    ExplainResult,
    PolyShapComparisonRow,
    PolyShapFeatureRow,
)
from components.draw import charts
from components.draw.charts import label
from components.draw.markup import html, join, titled
from components.draw.view import or_nan
from components.tabs.polyshap import cases, explanations

SHOWN = 10  # features in a figure
HEIGHT, OVERVIEW_HEIGHT = 345, 380
ROUNDING = 1e-9  # errors below this share of the values are floating-point noise


def _edits(result: ExplainResult) -> dict[str, str]:
    """Return the new value of each edited feature."""
    return {r["feature"]: r["value"] for r in result.tables["row"] if r["value"] != r["original"]}


def _cell(text: str) -> str:
    """Write a feature's value for reading. Only one with an exponent changes, so a year stays."""
    return number(float(text)) if re.fullmatch(r"-?\d(\.\d+)?e[+-]\d+", text) else text


def _shown_features(result: ExplainResult) -> list[PolyShapComparisonRow]:
    """Choose the features to draw. Edits do not reorder them, and edited features are included."""
    edited = _edits(result)
    ranked = sorted(result.tables["comparison"], key=lambda row: -abs(row["unedited"]))
    chosen = sorted(ranked, key=lambda row: row["feature"] not in edited)[:SHOWN]
    return [row for row in ranked if row in chosen]


def waterfall(result: ExplainResult) -> Figure:
    """Draw each estimate as a step towards the prediction, over the outline of its exact value."""
    rows, edited = _shown_features(result), _edits(result)
    names, texts = [], []
    for row in rows:
        name = f"{label(row['feature'], 18)} = {label(_cell(row['feature_value']), 12)}"
        text = number(row["polyshap"], signed=True)
        if row["feature"] in edited:
            name = f"<b>{name}</b>"
            text += f" (was {number(row['unedited'], signed=True)})"
        names.append(name)
        texts.append(text)
    steps = [row["polyshap"] for row in rows]
    if rest := [row for row in result.tables["comparison"] if row not in rows]:
        names.append(counted(len(rest), "other"))
        steps.append(sum(row["polyshap"] for row in rest))
        texts.append(number(steps[-1], signed=True))
    start, end = result.metrics["base_value"], result.metrics["prediction"]
    edges = start + np.cumsum([0, *steps])
    margin = 0.25 * np.ptp(edges) or 1
    common = {"type": "bar", "orientation": "h", "base": edges[:-1], "y": list(range(len(steps)))}
    outline = common | {
        "x": [row["exact"] for row in rows],
        "marker": {"color": charts.FAINT, "line": {"color": charts.REFERENCE, "width": 1}},
        "width": 0.86,
        "name": "exact value",
        "hovertext": [f"exactly {number(row['exact'], 4, signed=True)}" for row in rows],
        "hoverinfo": "text",
    }
    bars = common | {
        "x": steps,
        "marker": {"color": [charts.GOOD if step > 0 else charts.BAD for step in steps]},
        "width": 0.56,
        "hovertext": texts,
        "hoverinfo": "text",
    }
    # Each number stands on the side of its bar that has the more room.
    middle = (edges.min() + edges.max()) / 2
    numbers = [
        _note(min(a, b), y, text, True) if a + b > 2 * middle else _note(max(a, b), y, text, False)
        for y, (a, b, text) in enumerate(zip(edges, edges[1:], texts, strict=False))
    ]
    return charts.figure(
        "From the base value to this prediction",
        [bars] if rows[0]["exact"] is None else [outline, bars],
        HEIGHT,
        barmode="overlay",
        xaxis={
            "title": label(result.tables["output"][0]["name"], 22, 2),
            "range": [edges.min() - margin / 3, edges.max() + margin / 3],
            "zeroline": False,
        },
        yaxis=charts.rows_axis(names) | {"range": [len(names) + 0.4, -1.4]},
        shapes=[charts.rule("x", start), charts.rule("x", end, charts.PAPER)],
        annotations=[
            _note(start, -0.95, f"base value {number(start, 4)}", start > middle),
            _note(end, len(names) - 0.05, f"<b>prediction {number(end, 4)}</b>", end > middle),
            *numbers,
        ],
    )


def _note(x: float, y: float, text: str, to_the_left: bool) -> dict[str, Any]:
    anchor = "right" if to_the_left else "left"
    return {"x": x, "y": y, "text": text, "xanchor": anchor, "showarrow": False}


def estimates(result: ExplainResult) -> Figure:
    """Plot how far each estimate is from the exact value, where that is known."""
    ranked = _shown_features(result)
    exact = ranked[0]["exact"] is not None
    floor = ROUNDING * (max(abs(r["polyshap"]) for r in ranked) or 1)

    def position(estimate: float, row: PolyShapComparisonRow) -> float:
        return estimate if row["exact"] is None else max(abs(estimate - row["exact"]), floor)

    by_shap = [position(row["kernel_explainer"], row) for row in ranked]
    by_polyshap = [position(row["polyshap"], row) for row in ranked]
    distances = by_shap + by_polyshap
    if exact and max(distances) <= floor:
        return charts.awaited("Each estimate's error", HEIGHT, "Both estimates are exact.")
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": positions,
            "y": list(range(len(ranked))),
            "marker": {"color": colour, "size": size, "symbol": symbol},
            "name": name,
            "hovertext": [number(x) for x in positions],
            "hoverinfo": "text+name",
        }
        for positions, name, colour, symbol, size in (
            (by_shap, "shap's KernelExplainer", charts.BASELINE, "diamond", 11),
            (by_polyshap, "PolySHAP", charts.PAPER, "circle", 9),
        )
    ]
    error_axis = {
        "title": "distance from the exact value",
        "type": "log",
        "exponentformat": "power",
        "dtick": 1 if max(distances) < 1e6 * min(distances) else 3,
    }
    return charts.figure(
        "Each estimate's error (left is better)" if exact else "The two estimates",
        traces,
        HEIGHT,
        xaxis=error_axis if exact else {"title": "Shapley value"},
        yaxis=charts.rows_axis([label(r["feature"], 18) for r in ranked]) | {"showgrid": True},
    )


def _slider(row: PolyShapFeatureRow) -> Markup:
    """Draw a slider that stands at the row's value, even one outside the column's range."""
    low, high, whole = or_nan(row["low"]), or_nan(row["high"]), row["whole"]
    if row["value"] == "missing":
        at = low
    else:
        at = float(row["value"])
        low, high, whole = min(low, at), max(high, at), whole and at.is_integer()
    # A browser fits the value to the bounds that it has read so far, so the value comes last.
    return html(
        '<output>{1}</output><input type="range" name="{0}" aria-label="{0}" '
        'min="{2}" max="{3}" step="{4}" value="{5}">',
        *(row["feature"], _cell(row["value"]), low, high, 1 if whole else "any", at),
    )


def _field(row: PolyShapFeatureRow) -> Markup:
    name, value = row["feature"], row["value"]
    if row["options"]:
        options = join(
            html(
                '<option value="{0}"{1}>{0}</option>',
                option,
                " selected" if option == value else "",
            )
            for option in row["options"]
        )
        field = html('<select name="{}">{}</select>', name, options)
    else:
        field = _slider(row)
    edited = "pp-edited" if value != row["original"] else ""
    return html('<label class="{0}"><span title="{1}">{1}</span>{2}</label>', edited, name, field)


def editor(result: ExplainResult) -> Markup:
    """Offer a slider or a menu for each drawn feature. `page.js` turns them into `edits`."""
    edits = _edits(result)
    rows = {row["feature"]: row for row in result.tables["row"]}
    undo = '<button class="pp-action" data-set="{}">Undo edits</button>'
    after = (
        html(undo, json.dumps({"edits": ""}))
        if edits
        else html("<small>Change a value, and watch its bar.</small>")
    )
    return titled(
        html("What if this row were different?{}", after),
        html(
            '<div class="pp-editor" data-gathers="edits" data-values="{}">{}</div>',
            json.dumps(edits),
            join(_field(rows[row["feature"]]) for row in _shown_features(result)),
        ),
    )


def _rank_within(cells: list[str]) -> list[float]:
    """Rank each cell among those of its column, from 0 to 1. Words rank in the middle."""
    try:
        values = np.array([np.nan if cell == "missing" else float(cell) for cell in cells])
    except ValueError:
        return [0.5] * len(cells)
    return [0.5 + float((v > values).mean() - (v < values).mean()) / 2 for v in values]


def beeswarm(result: ExplainResult) -> Figure:
    """Plot the attributions of every explained row."""
    by_feature = defaultdict(list)
    for row in result.tables["attributions"]:
        by_feature[row["feature"]].append(row)
    names = sorted(by_feature, key=lambda n: -sum(abs(r["value"]) for r in by_feature[n]))[:SHOWN]
    rows = [(y, row) for y, name in enumerate(names) for row in by_feature[name]]
    colours = []
    known = {
        case["row"]: case for case in result.tables.get("cases", [])
    }  # an older result has none
    for name in names:
        colours += _rank_within([row["feature_value"] for row in by_feature[name]])
    key: dict[str, Any] = {"tickvals": [0.05, 0.95], "ticktext": ["low", "high"], "thickness": 10}
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [row["value"] for _, row in rows],
        "y": [y + 0.5 * (row["row"] * 0.618 % 1 - 0.5) for y, row in rows],
        "marker": {
            "color": colours,
            "cmin": 0,
            "cmax": 1,
            "colorscale": [[0, charts.GOOD], [0.5, charts.REFERENCE], [1, charts.PURPLE]],
            "colorbar": key
            | {"title": {"text": "feature's value", "side": "right"}, "outlinewidth": 0},
            "size": [11 if row["row"] == result.metrics.get("shown_row") else 7 for _, row in rows],
        },
        "text": [
            f"{label(cases.named(known[row['row']]), 60) if known else row['row']}, at "
            f"{label(_cell(row['feature_value']))}: "
            f"{number(row['value'], signed=True)}"
            for _, row in rows
        ],
        "hoverinfo": "text",
        "customdata": [cases.opening(result, known[row["row"]]) for _, row in rows if known],
    }
    return charts.figure(
        "One dot for each row: click to open it",
        [dots],
        OVERVIEW_HEIGHT,
        xaxis={"title": "Shapley value (push on the prediction)"},
        yaxis=charts.rows_axis([label(name, 18) for name in names]),
    )


def feature_interactions(result: ExplainResult) -> Figure:
    """Plot the interactions among the chosen row's features."""
    numbers = {row["feature"]: i for i, row in enumerate(result.tables["comparison"])}
    names = {numbers[row["feature"]]: row["feature"] for row in _shown_features(result)}
    largest = max(abs(row["value"]) for row in result.tables["attributions"])
    title = "Feature interactions in this row"
    return explanations.heat_map(result, title, names, largest, OVERVIEW_HEIGHT)


def _closeness(result: ExplainResult, largest_value: float) -> Markup:
    """Compare PolySHAP's error with that of shap's KernelExplainer, as the end of a sentence."""
    error, shap_error = result.metrics["error"], or_nan(result.metrics["kernel_explainer_error"])
    if error is None:
        return html("cannot be checked: with so many features, exact values are out of reach")
    noise = (ROUNDING * largest_value) ** 2
    if error <= noise or shap_error <= noise:
        return html(
            "is <b>{}</b>, and shap's is {}",
            "exact" if error <= noise else "not exact",
            "exact" if shap_error <= noise else "not exact",
        )
    ratio = max(error, shap_error) / min(error, shap_error)
    if (times := number(ratio, 2 if ratio < 100 else 3)) == "1":
        return html("has <b>the same squared error</b> as shap's")
    how = "less" if error < shap_error else "more"
    sentence = "is about {} off, with <b>{} times {} squared error</b> than shap's"
    return html(sentence, number(error**0.5, 2), times, how)


def _where(result: ExplainResult) -> str:
    listed = result.tables.get("cases", [])
    return f"in {cases.named(listed[result.metrics['shown_row']])}" if listed else "here"


def say(result: ExplainResult) -> Markup:
    """State the largest attribution, or what the edits did; and how good the estimate is."""
    top = max(result.tables["comparison"], key=lambda row: abs(row["polyshap"]))
    if _edits(result):
        first = html(
            "Your edits take the prediction <b>from {} to {}</b>. ",
            number(result.metrics["unedited_prediction"], 4),
            number(result.metrics["prediction"], 4),
        )
    else:
        first = html(
            "<b>{}</b> matters most {}: it {} the prediction by {}. ",
            top["feature"],
            _where(result),
            "raises" if top["polyshap"] > 0 else "lowers",
            number(abs(top["polyshap"])),
        )
    fit, subsets = result.tables["output"][0]["fit"], explanations.sample_size(result)
    if fit == "enumeration":
        return first + html("The budget covers all {}, so this is <b>exact</b>.", subsets)
    said = first + html("From {}, the {} {}.", subsets, fit, _closeness(result, top["polyshap"]))
    if result.settings["order"] == 1:
        said += " Both are KernelSHAP, and differ only in the subsets that they draw."
    return said
