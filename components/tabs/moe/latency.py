"""`moe.latency`: the experts' queues, the devices' times, and the tokens that lose experts."""

import json
from typing import Any, Literal

import numpy as np
from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed, number, percent
from backend.engines.moe.outputs import LatencyResult, MoeSpeedUps
from backend.engines.moe.spec import HARDWARE, PAPER
from components.draw import charts
from components.draw.markup import (
    coloured_text,
    field,
    figures,
    html,
    join,
    scale_key,
    tint,
    titled,
)

HEIGHT = 385
HEATMAP_MAXIMUM = 3  # the load of the darkest colour, in multiples of the mean load
MOST_BANDS = 64
_Phase = Literal["dispatch_ms", "compute_ms", "wait_ms", "combine_ms"]
_PHASES: dict[_Phase, tuple[str, str]] = {
    "dispatch_ms": ("Dispatch", charts.GOOD),
    "compute_ms": ("Compute", charts.PAPER),
    "wait_ms": ("Wait", charts.FAINT),
    "combine_ms": ("Combine", charts.PURPLE),
}
_POLICY_CAPTIONS = {"expert": "Expert Drop", "replicate": "Replication"}
_DROPPED_FROM = {
    "order": ", from the last tokens",
    "reverse": ", from the first tokens",
    "random": ", at random",
    "expert": ", from the least busy experts",
}


def timeline(result: LatencyResult) -> Figure:
    """Each device's four phases in the drawn layer, before and after the policy."""
    rows, devices = result.tables["timeline"], len(result.tables["devices"])
    gap = devices / 6
    first_line = {"before": 0.0, "after": devices + gap}
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": [row[phase] for row in rows],
            "y": [first_line[row["run"]] + row["device"] for row in rows],
            "width": 0.82,
            "marker": {"color": colour, "line": {"width": 0}},
            "name": name,
            "hovertext": [f"{number(row[phase])} ms" for row in rows],
            "hoverinfo": "text+name",
        }
        for phase, (name, colour) in _PHASES.items()
    ]
    names = {"before": "No cap", "after": _POLICY_CAPTIONS.get(result.settings["policy"], "Capped")}
    captions: list[dict[str, Any]] = []
    for run, name in names.items():
        end = max(sum(row[phase] for phase in _PHASES) for row in rows if row["run"] == run)
        place = {"x": 0, "y": first_line[run] - 0.5, "xanchor": "left", "yanchor": "bottom"}
        captions.append(place | {"text": f"<b>{name}</b>: {number(end)} ms", "showarrow": False})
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


def _gradient_stops(colours: list[str]) -> str:
    """The stops of a CSS gradient that has an equal band of each colour."""
    band = 100 / len(colours)
    return ",".join(
        f"{colour} {i * band:.2f}% {(i + 1) * band:.2f}%" for i, colour in enumerate(colours)
    )


def _load_colour(load: int, mean_load: float) -> str:
    opacity = round(255 * min(load / mean_load / HEATMAP_MAXIMUM, 1) ** 1.5)
    return f"{charts.BAD}{opacity:02x}"


def load_heatmap(result: LatencyResult) -> Markup:
    """The load by layer and expert. Each layer is a button that draws it in the main view."""
    mean_load = result.metrics["mean_load"]
    columns = []
    for row in result.tables["layers"]:
        peak = max(row["loads"]) / mean_load
        columns.append(
            html(
                '<button data-set="{0}" data-reveal="view-moe-latency" aria-current="{1}" '
                'title="{2}" aria-label="{2}"><i style="background:linear-gradient(0deg,{3})"></i>'
                "<span>{4}</span></button>",
                json.dumps({"layer": row["layer"]}),
                str(row["layer"] == result.metrics["layer"]).lower(),
                f"Layer {row['layer']}: its busiest expert has {fixed(peak, 1)} times the mean "
                "load",
                _gradient_stops([_load_colour(load, mean_load) for load in row["loads"]]),
                "" if row["layer"] % 4 else row["layer"],
            )
        )
    body = html(
        '<div class="pp-heat"><b>expert</b>{}</div><p class="pp-small pp-axis">layer</p>{}',
        join(columns),
        scale_key("idle", f"{HEATMAP_MAXIMUM}× the mean load or more", "transparent", charts.BAD),
    )
    return titled(html("Expert load in every layer<small>Click to draw one.</small>"), body)


def _losses_along_the_batch(result: LatencyResult) -> Markup:
    """The whole batch in one strip, since the box of text shows only its start."""
    lost = [row["lost"] for row in result.tables["tokens"]]
    bands = np.array_split(lost, min(MOST_BANDS, len(lost)))
    return html(
        '<p class="pp-losses pp-small">first token<i style="background:linear-gradient(90deg,{})">'
        "</i>last</p>",
        _gradient_stops([tint(charts.BAD, 2 * band.mean()) for band in bands]),
    )


def token_drops(result: LatencyResult) -> Markup:
    """The text, coloured by the experts that each token lost, and a synthetic router's skew."""
    tokens = [
        (
            "\u2003" if row["token"] is None else row["token"],
            tint(charts.BAD, 2 * row["lost"]),
            f"lost {percent(row['lost'])} of its experts",
        )
        for row in result.tables["tokens"]
    ]
    body = coloured_text(tokens)
    if result.tables["tokens"][0]["token"] is None:
        body = html('<div class="pp-wordless">{}</div>', body)
    body = _losses_along_the_batch(result) + body
    body += scale_key("none", "half or more", "transparent", tint(charts.BAD, 1))
    if result.provenance.data[0].kind == "simulated":
        body = html(
            '<div class="pp-editor">{}</div><p class="pp-small">Skew is how unevenly the synthetic '
            "router loads the experts. It has no text: each square is a token.</p>{}",
            field("skew", PAPER.controls["skew"], result.settings["skew"]),
            body,
        )
    return titled("Experts lost by each token", body)


def _policy_cells(
    policy: str, label: str, dropped: float, extra_memory: float, speed_ups: MoeSpeedUps
) -> list[str]:
    """One row of the table of alternatives, headed by a button that chooses its policy."""
    choice = json.dumps({"policy": policy})
    return [
        html('<button class="pp-action" data-set="{}">{}</button>', choice, label),
        percent(dropped, 1),
        percent(extra_memory, signed=True),
        f"{fixed(speed_ups['speed_up'])}×",
        f"{fixed(speed_ups['expert_layers_speed_up'])}×",
        f"{fixed(speed_ups['end_to_end_speed_up'])}×",
    ]


def alternatives(result: LatencyResult) -> Markup:
    """The cap beside the paper's two alternatives, Expert Drop and replication."""
    policy, copies = result.settings["policy"], result.settings["copies"]
    labels = {"expert": "Expert Drop", "replicate": f"Replication ({counted(copies, 'replica')})"}
    capped = "Expanded Drop" if policy == "expanded" else "Token Drop"
    rows = []
    if policy not in labels:
        dropped = result.metrics["dropped"]
        rows.append(_policy_cells(policy, capped, dropped, 0, result.metrics))
    for row in result.tables["alternatives"]:
        label = labels.get(row["policy"], capped)
        rows.append(_policy_cells(row["policy"], label, row["dropped"], row["extra_memory"], row))
    heads = ["Work dropped", "Extra expert memory", "By load alone", "Expert layers", "End to end"]
    note = html(
        '<p class="pp-small">The Expert Drop baseline skips the least busy tenth of the experts, '
        "and "
        "leaves the busy ones as they were. Replication copies busy experts. It loses nothing, but "
        "each replica takes an expert's memory.</p>"
    )
    return titled("Modelled speed-ups of other methods", figures(heads, rows) + note)


def hardware_editor(result: LatencyResult) -> Markup:
    """Fields for the costs that the model of time assumes, and presets for them."""
    presets = join(
        html(
            '<button data-set="{}" aria-pressed="{}">{}</button>',
            json.dumps(values),
            str(values.items() <= result.settings.items()).lower(),
            name,
        )
        for name, values in HARDWARE.items()
    )
    cost_names = next(iter(HARDWARE.values()))
    body = html(
        '<div class="pp-options">{}</div><div class="pp-editor">{}</div><p class="pp-small">'
        "“Our CPU” was measured on Granite's weights. Links and faster devices are assumed.</p>",
        presets,
        join(field(name, PAPER.controls[name], result.settings[name]) for name in cost_names),
    )
    return titled("The hardware that is modelled", body)


def say(result: LatencyResult) -> Markup:
    """The drawn layer's longest queue, the share of work that is dropped, and the speed-ups."""
    metrics = result.metrics
    busiest = max(result.tables["experts"], key=lambda row: row["load"])
    effect = html(
        "The busiest expert here is sent {} and drops {}. Over all layers <b>{}</b> of the work is "
        "dropped{}.",
        counted(busiest["load"], "token"),
        number(busiest["dropped"]) if busiest["dropped"] else "none",
        percent(metrics["dropped"], 1),
        _DROPPED_FROM.get(result.settings["policy"], "") if metrics["dropped"] else "",
    )
    before, after = (max(r[run] for r in result.tables["devices"]) for run in ("before", "after"))
    if result.settings["policy"] == "replicate" and after < before:
        effect = html(
            "Nothing is dropped, so the queues keep their length. But copies share the longest, "
            "and the busiest device here works on {} in place of {}.",
            counted(after, "token"),
            number(before),
        )
    return effect + html(
        " The expert layers run <b>{}×</b> as fast by load alone, and <b>{}×</b> with "
        "overhead and traffic. The whole model runs <b>{}×</b> as fast.",
        fixed(metrics["speed_up"]),
        fixed(metrics["expert_layers_speed_up"]),
        fixed(metrics["end_to_end_speed_up"]),
    )
