"""PolySHAP: one prediction taken apart, how close each estimate comes, and all rows at once."""

from collections import defaultdict
from typing import Any

import numpy as np
from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Record, Result
from backend.engines.polyshap.spec import PAPER
from components import charts
from components.charts import column, label
from components.markup import html
from components.view import Plot, Tab, View, number

SHOWN = 10  # features
ROUNDING = 1e-9  # errors below this share of the values are floating-point noise


def _ranked(result: Result) -> list[Record]:
    return sorted(result.tables["comparison"], key=lambda row: -abs(row["polyshap"]))


def _waterfall(result: Result) -> Figure:
    ranked = _ranked(result)
    names = [f"{label(r['feature'], 18)} = {label(r['feature_value'], 9)}" for r in ranked[:SHOWN]]
    steps = column(ranked[:SHOWN], "polyshap")
    if rest := ranked[SHOWN:]:
        names.append(f"{len(rest)} others")
        steps.append(sum(column(rest, "polyshap")))
    start, end = number(result, "base_value"), number(result, "prediction")
    edges = start + np.cumsum([0, *steps])
    margin = 0.25 * np.ptp(edges) or 1
    beside = [{"xanchor": side, "showarrow": False} for side in ("left", "right")]
    bars = {
        "type": "bar",
        "orientation": "h",
        "base": edges[:-1],
        "x": steps,
        "y": list(range(len(steps))),
        "marker": {"color": [charts.GOOD if step > 0 else charts.BAD for step in steps]},
        "text": [f"{step:+.3g}" for step in steps],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "text",
    }
    return charts.figure(
        "From the average to this prediction",
        [bars],
        380,
        xaxis={
            "title": label(result.tables["output"][0]["name"], 40),
            "range": [edges.min() - margin, edges.max() + margin],
            "zeroline": False,
        },
        yaxis=charts.rows_axis(names) | {"range": [len(names) + 0.3, -1.3]},
        shapes=[charts.rule("x", start), charts.rule("x", end, charts.PAPER)],
        annotations=[
            {"x": start, "y": -0.9, "text": f"average {start:.4g}"} | beside[end < start],
            {"x": end, "y": len(names) - 0.1, "text": f"prediction {end:.4g}"}
            | beside[end >= start],
        ],
    )


def _estimates(result: Result) -> Figure:
    ranked = _ranked(result)[:SHOWN]
    exact = ranked[0]["exact"] is not None
    floor = ROUNDING * (abs(ranked[0]["polyshap"]) or 1)
    traces = [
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
    error_axis = {
        "title": "distance from the exact value",
        "type": "log",
        "exponentformat": "power",
        "dtick": 1,
    }
    return charts.figure(
        "Each estimate's error (left is better)" if exact else "The two estimates",
        traces,
        380,
        xaxis=error_axis if exact else {"title": "attribution"},
        yaxis=charts.rows_axis([label(r["feature"], 18) for r in ranked]) | {"showgrid": True},
    )


def _rank_within(cells: list[str]) -> list[float]:
    """Where each cell stands among its column's, from 0 to 1. Words stand in the middle."""
    try:
        values = np.array([np.nan if cell == "missing" else float(cell) for cell in cells])
    except ValueError:
        return [0.5] * len(cells)
    return [0.5 + float((v > values).mean() - (v < values).mean()) / 2 for v in values]


def _beeswarm(result: Result) -> Figure:
    by_feature = defaultdict(list)
    for row in result.tables["attributions"]:
        by_feature[row["feature"]].append(row)
    names = sorted(by_feature, key=lambda n: -sum(abs(r["value"]) for r in by_feature[n]))[:SHOWN]
    rows = [(y, row) for y, name in enumerate(names) for row in by_feature[name]]
    colours = [c for name in names for c in _rank_within(column(by_feature[name], "feature_value"))]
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
            "size": 7,
        },
        "text": [f"row {row['row']}: {label(row['feature_value'])}" for _, row in rows],
        "hoverinfo": "text+x",
    }
    return charts.figure(
        "Every explained row, one dot each",
        [dots],
        340,
        xaxis={"title": "push on the prediction"},
        yaxis=charts.rows_axis([label(name, 18) for name in names]),
    )


def _say(result: Result) -> Markup:
    top = _ranked(result)[0]
    first = html(
        "<b>{}</b> matters most here: it {} the prediction by {:.3g}. ",
        *(top["feature"], "raises" if top["polyshap"] > 0 else "lowers", abs(top["polyshap"])),
    )
    ours, theirs = number(result, "error"), number(result, "kernel_explainer_error")
    noise = (ROUNDING * top["polyshap"]) ** 2
    if result.metrics["error"] is None:
        closeness = html("cannot be checked, since so many features put exact values out of reach")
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
    return first + html(
        "From {:,} subsets, the order-{} fit {}.",
        *(result.metrics["coalitions"], result.metrics["order"], closeness),
    )


_CARD = Markup(
    '<g fill="#009e73"><rect x="50" y="12" width="90" height="16" rx="2"/>'
    '<rect x="140" y="35" width="55" height="16" rx="2"/>'
    '<rect x="160" y="81" width="16" height="16" rx="2"/></g>'
    '<rect x="160" y="58" width="35" height="16" rx="2" fill="#d55e00"/>'
    '<path d="M50 4v102M176 4v102" stroke="#8b929c" stroke-dasharray="4 3"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="A feature's Shapley value is its fair share of a prediction. The exact value asks the "
    "model about every subset of features. PolySHAP asks about a few, and fits a polynomial.",
    controls=("dataset", "model", "budget", "order", "row"),
    views=(
        View(
            PAPER.experiment("explain"),
            (Plot(_waterfall, 5), Plot(_estimates, 4)),
            _say,
            more=(Plot(_beeswarm),),
        ),
    ),
    reading=("target", "header_row", "decimal", "encoding"),
    measure="log10 of relative squared error (lower is better)",
    card=_CARD,
)
