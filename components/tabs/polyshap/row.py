"""One prediction taken apart, how close each estimate comes, and an editor for the row."""

import json
from typing import Any

import numpy as np
from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from components.draw import charts
from components.draw.charts import column, label
from components.draw.markup import html, join, titled
from components.draw.view import number

SHOWN, HEIGHT = 10, 345
ROUNDING = 1e-9  # errors below this share of the values are floating-point noise


def _edits(result: Result) -> dict[str, str]:
    return {r["feature"]: r["value"] for r in result.tables["row"] if r["value"] != r["original"]}


def shown(result: Result) -> list[Record]:
    """The features that are drawn. An edit does not reorder them, and an edited one is in."""
    edited = _edits(result)
    ranked = sorted(result.tables["comparison"], key=lambda row: -abs(row["unedited"]))
    kept = sorted(ranked, key=lambda row: row["feature"] not in edited)[:SHOWN]
    return [row for row in ranked if row in kept]


def waterfall(result: Result) -> Figure:
    """Each estimate as a step towards the prediction, over the outline of its exact value."""
    rows, edited = shown(result), _edits(result)
    names = [f"{label(r['feature'], 18)} = {label(r['feature_value'], 9)}" for r in rows]
    names = [
        f"<b>{n}</b>" if r["feature"] in edited else n for n, r in zip(names, rows, strict=True)
    ]
    texts = [
        f"{r['polyshap']:+.3g}" + f" (was {r['unedited']:+.3g})" * (r["feature"] in edited)
        for r in rows
    ]
    steps = column(rows, "polyshap")
    if rest := [row for row in result.tables["comparison"] if row not in rows]:
        names.append(f"{len(rest)} others")
        steps.append(sum(column(rest, "polyshap")))
        texts.append(f"{steps[-1]:+.3g}")
    start, end = number(result, "base_value"), number(result, "prediction")
    edges = start + np.cumsum([0, *steps])
    margin = 0.25 * np.ptp(edges) or 1
    common = {"type": "bar", "orientation": "h", "base": edges[:-1], "y": list(range(len(steps)))}
    outline = common | {
        "x": column(rows, "exact"),
        "marker": {"color": charts.FAINT, "line": {"color": charts.REFERENCE, "width": 1}},
        "width": 0.86,
        "name": "exact value",
        "hovertemplate": "exactly %{value:+.4g}<extra></extra>",
    }
    bars = common | {
        "x": steps,
        "marker": {"color": [charts.GOOD if step > 0 else charts.BAD for step in steps]},
        "width": 0.56,
        "hovertext": texts,
        "hoverinfo": "text",
    }
    # Each figure stands on the side of its bar that has the more room.
    middle = (edges.min() + edges.max()) / 2
    figures = [
        _note(min(a, b), y, text, True) if a + b > 2 * middle else _note(max(a, b), y, text, False)
        for y, (a, b, text) in enumerate(zip(edges, edges[1:], texts, strict=False))
    ]
    return charts.figure(
        "From the average to this prediction",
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
            _note(start, -0.95, f"average {start:.4g}", start > middle),
            _note(end, len(names) - 0.05, f"<b>prediction {end:.4g}</b>", end > middle),
            *figures,
        ],
    )


def _note(x: float, y: float, text: str, to_the_left: bool) -> dict[str, Any]:
    anchor = "right" if to_the_left else "left"
    return {"x": x, "y": y, "text": text, "xanchor": anchor, "showarrow": False}


def estimates(result: Result) -> Figure:
    """How far each estimate is from the exact value, where that is known."""
    ranked = shown(result)
    exact = ranked[0]["exact"] is not None
    floor = ROUNDING * (max(abs(r["polyshap"]) for r in ranked) or 1)
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": [max(abs(r[key] - r["exact"]), floor) if exact else r[key] for r in ranked],
            "y": list(range(len(ranked))),
            "marker": {"color": colour, "size": size, "symbol": symbol},
            "name": name,
            "hoverinfo": "x+name",
        }
        for key, name, colour, symbol, size in (
            ("kernel_explainer", "shap's KernelExplainer", charts.BASELINE, "diamond", 11),
            ("polyshap", "PolySHAP", charts.PAPER, "circle", 9),
        )
    ]
    distances = [x for trace in traces for x in trace["x"]]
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
        xaxis=error_axis if exact else {"title": "attribution"},
        yaxis=charts.rows_axis([label(r["feature"], 18) for r in ranked]) | {"showgrid": True},
    )


def _field(row: Record) -> Markup:
    name, value = row["feature"], row["value"]
    if row["options"]:
        options = join(
            html('<option value="{0}"{1}>{0}</option>', option, " selected" * (option == value))
            for option in row["options"]
        )
        field = html('<select name="{}">{}</select>', name, options)
    else:
        field = html(
            '<output>{1}</output><input type="range" name="{0}" aria-label="{0}" value="{1}" '
            'min="{2}" max="{3}" step="{4}">',
            *(name, value, row["low"], row["high"], 1 if row["whole"] else "any"),
        )
    edited = "pp-edited" if value != row["original"] else ""
    return html('<label class="{0}"><span title="{1}">{1}</span>{2}</label>', edited, name, field)


def editor(result: Result) -> Markup:
    """A slider or a menu for each feature that is drawn. `page.js` turns them into `edits`."""
    edits, rows = _edits(result), {row["feature"]: row for row in result.tables["row"]}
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
            join(_field(rows[row["feature"]]) for row in shown(result)),
        ),
    )


def source(result: Result) -> str:
    """What the estimate was made from."""
    pairing = "" if result.tables["output"][0]["paired"] else " unpaired"
    return f"{result.metrics['coalitions']:,}{pairing} subsets"


def say(result: Result) -> Markup:
    """The largest push, or what the edits did; and how good the estimate is."""
    top = max(result.tables["comparison"], key=lambda row: abs(row["polyshap"]))
    first = html(
        "<b>{}</b> matters most here: it {} the prediction by {:.3g}. ",
        *(top["feature"], "raises" if top["polyshap"] > 0 else "lowers", abs(top["polyshap"])),
    )
    if _edits(result):
        first = html(
            "Your edits take the prediction <b>from {:.4g} to {:.4g}</b>. ",
            *(number(result, "unedited_prediction"), number(result, "prediction")),
        )
    fit = result.tables["output"][0]["fit"]
    if fit == "enumeration":
        return first + html("The budget covers all {}, so this is <b>exact</b>.", source(result))
    ours, theirs = number(result, "error"), number(result, "kernel_explainer_error")
    noise = (ROUNDING * top["polyshap"]) ** 2
    if result.metrics["error"] is None:
        closeness = html("cannot be checked: with so many features, exact values are out of reach")
    elif ours <= noise or theirs <= noise:
        closeness = html(
            "is <b>{}</b>, and shap's is {}",
            *("exact" if e <= noise else "not exact" for e in (ours, theirs)),
        )
    else:
        ratio = max(ours, theirs) / min(ours, theirs)
        how = "less" if ours < theirs else "more"
        closeness = html(
            "has <b>{:,.{}f} times {} squared error</b> than shap's", ratio, int(ratio < 10), how
        )
    return first + html("From {}, the {} {}.", source(result), fit, closeness)
