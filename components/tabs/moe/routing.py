"""The instant view: queues, devices over time, every layer at a glance, and who pays."""

import json
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.moe.spec import PAPER
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import coloured_text, field, html, join, scale_key, tint, titled
from components.draw.view import number

HEIGHT = 385
HOTTEST = 3  # times the mean load
_PHASES = {
    "dispatch_ms": ("Dispatch", charts.GOOD),
    "compute_ms": ("Compute", charts.PAPER),
    "wait_ms": ("Wait", charts.FAINT),
    "combine_ms": ("Combine", charts.PURPLE),
}
_AFTER = {"expert": "Quiet experts skipped", "replicate": "Hot experts copied"}


def loads(result: Result) -> Figure:
    """One layer's queues under the capacity line."""
    experts = result.tables["experts"]
    added = [row["kept"] + row["dropped"] - row["load"] for row in experts]
    parts = [
        ("Kept", [row["load"] - row["dropped"] for row in experts], charts.PAPER, ""),
        *[("Refilled", added, charts.GOOD, ".")] * any(added),
        ("Dropped", column(experts, "dropped"), charts.BAD, "/"),
    ]
    bars = [
        {
            "type": "bar",
            "y": heights,
            "marker": {"color": colour, "pattern": {"shape": pattern, "size": 5, "solidity": 0.45}},
            "name": name,
            "hoverinfo": "x+y+name",
        }
        for name, heights, colour, pattern in parts
    ]
    pooled = result.settings["limit"] == "device"
    lines = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [-0.5, len(experts) - 0.5],
            "y": [result.metrics[metric]] * 2,
            "line": {"color": colour, "dash": dash, "width": 2},
            "name": name,
            "hoverinfo": "y+name",
        }
        for metric, name, colour, dash in (
            ("capacity", "Share of cap" if pooled else "Cap", charts.BAD, "dash"),
            ("mean_load", "Mean", charts.REFERENCE, "dot"),
        )
        if result.metrics[metric]
    ]
    layer = result.metrics.get("layer", result.settings["layer"])
    return charts.figure(
        f"Tokens sent to each expert, layer {layer}",
        bars + lines,
        HEIGHT,
        barmode="stack",
        legend={"traceorder": "normal"},
        xaxis={"title": "expert"},
        yaxis={"title": "tokens"},
    )


def timeline(result: Result) -> Figure:
    """Each device's four phases in that layer, before and after."""
    rows, devices = result.tables["timeline"], len(result.tables["devices"])
    gap = devices / 6
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": column(rows, key),
            "y": [row["device"] + (row["run"] == "after") * (devices + gap) for row in rows],
            "width": 0.82,
            "marker": {"color": colour, "line": {"width": 0}},
            "name": name,
            "hovertemplate": "%{x:.3~g} ms",
        }
        for key, (name, colour) in _PHASES.items()
    ]
    names = {"before": "No cap", "after": _AFTER.get(result.settings["policy"], "Capped")}
    captions: list[dict[str, Any]] = []
    for i, (run, name) in enumerate(names.items()):
        end = max(sum(row[key] for key in _PHASES) for row in rows if row["run"] == run)
        place = {"x": 0, "y": i * (devices + gap) - 0.5, "xanchor": "left", "yanchor": "bottom"}
        captions.append(place | {"text": f"<b>{name}</b>: {end:.3g} ms", "showarrow": False})
    return charts.figure(
        "Every device waits for the slowest",
        bars,
        HEIGHT,
        barmode="stack",
        annotations=captions,
        legend={"traceorder": "normal"},
        xaxis={"title": "modelled time in that layer (ms)"},
        yaxis={
            "title": "one line per device",
            "showticklabels": False,
            "showgrid": False,
            "zeroline": False,
            "range": [2 * devices + gap - 0.5, -gap - 0.5],
        },
    )


def heat(result: Result) -> Markup:
    """Load by layer and expert. A layer is a button that draws it above."""
    mean, columns = number(result, "mean_load"), []
    for row in result.tables["layers"]:
        share = 100 / len(row["loads"])
        stops = ",".join(
            f"{charts.BAD}{round(255 * min(load / mean / HOTTEST, 1) ** 1.5):02x} "
            f"{i * share:.2f}% {(i + 1) * share:.2f}%"
            for i, load in enumerate(row["loads"])
        )
        columns.append(
            html(
                '<button data-set="{0}" data-reveal="view-moe-latency" aria-current="{1}" '
                'title="{2}" aria-label="{2}"><i style="background:linear-gradient(0deg,{3})"></i>'
                "<span>{4}</span></button>",
                json.dumps({"layer": row["layer"]}),
                str(row["layer"] == result.metrics["layer"]).lower(),
                f"Layer {row['layer']}: its busiest expert has {max(row['loads']) / mean:.1f} "
                "times the mean load",
                stops,
                "" if row["layer"] % 4 else row["layer"],
            )
        )
    body = html(
        '<div class="pp-heat"><b>expert</b>{}</div><p class="pp-small pp-axis">layer</p>{}',
        join(columns),
        scale_key("idle", f"{HOTTEST}× the mean load or more", "transparent", charts.BAD),
    )
    return titled(html("Hot experts in every layer<small>Click a layer to draw it.</small>"), body)


def lost(result: Result) -> Markup:
    """The text, coloured by the experts that each token lost. A synthetic router has a skew too."""
    tokens = [
        (
            "\u2003" if row["token"] is None else row["token"],
            tint(charts.BAD, 2 * row["lost"]),
            f"lost {row['lost']:.0%} of its experts",
        )
        for row in result.tables["tokens"]
    ]
    body = coloured_text(tokens)
    if result.tables["tokens"][0]["token"] is None:
        body = html('<div class="pp-wordless">{}</div>', body)
    body += scale_key("none", "half or more", "transparent", tint(charts.BAD, 1))
    if result.provenance.data[0].kind == "simulated":
        body = html(
            '<div class="pp-editor">{}</div><p class="pp-small">Skew is how unequal the synthetic '
            "router's favours are. It has no text: each square is a token.</p>{}",
            field("skew", PAPER.controls["skew"], result.settings["skew"]),
            body,
        )
    return titled("Who pays: experts lost by each token, over all layers", body)


def say(result: Result) -> Markup:
    """From the paper's measure to the whole model."""
    names = ("dropped", "speed_up", "expert_layers_speed_up", "end_to_end_speed_up")
    return html(
        "<b>{:.1%}</b> of the experts' work is dropped. Counting load alone, the expert layers run "
        "<b>{:.2f}×</b> as fast; with start-up costs and traffic, <b>{:.2f}×</b>. The whole model, "
        "end to end, runs <b>{:.2f}×</b> as fast.",
        *(number(result, name) for name in names),
    )
