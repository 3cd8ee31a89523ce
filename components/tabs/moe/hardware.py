"""The model of time: its costs, measuring them, and what it makes of the alternatives."""

import json

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.moe.spec import HARDWARE, PAPER
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import field, figures, html, join, titled
from components.draw.view import number

_GAINS = ("speed_up", "expert_layers_speed_up", "end_to_end_speed_up")


def compared(result: Result) -> Markup:
    """The cap beside the paper's two alternatives, each a button that chooses it."""
    policy, copies = result.settings["policy"], result.settings["copies"]
    names = {"expert": "Skip the quietest tenth", "replicate": f"Copy hot experts ({copies})"}
    own = [] if policy in names else [result.metrics | {"policy": policy, "extra_memory": 0}]
    choose = '<button class="pp-action" data-set="{}">{}</button>'
    rows = [
        [
            html(
                choose,
                json.dumps({"policy": r["policy"]}),
                names.get(r["policy"], "Cap the queues"),
            ),
            f"{r['dropped']:.1%}",
            f"+{r['extra_memory']:.0%}",
            *(f"{r[name]:.2f}×" for name in _GAINS),
        ]
        for r in (*own, *result.tables["alternatives"])
    ]
    heads = ["Work dropped", "Expert memory", "By load alone", "Expert layers", "End to end"]
    note = html(
        '<p class="pp-small">Skipping quiet experts is the Expert Drop baseline: it leaves the '
        "busy "
        "ones as they were. Copies lose nothing, but each takes an expert's memory.</p>"
    )
    return titled("Other ways to save time, as modelled speed-ups", figures(heads, rows) + note)


def editor(result: Result) -> Markup:
    """The costs in force, and presets for them."""
    presets = join(
        html(
            '<button data-set="{}" aria-pressed="{}">{}</button>',
            json.dumps(values),
            str(values.items() <= result.settings.items()).lower(),
            name,
        )
        for name, values in HARDWARE.items()
    )
    names = next(iter(HARDWARE.values()))
    body = html(
        '<div class="pp-options">{}</div><div class="pp-editor">{}</div><p class="pp-small">'
        "“Our CPU” was measured on Granite's weights. Links and faster devices are assumed.</p>",
        presets,
        join(field(name, PAPER.controls[name], result.settings[name]) for name in names),
    )
    return titled("The hardware that is modelled", body)


def timings(result: Result) -> Figure:
    """Measured times with the line through them."""
    rows = result.tables["timings"]
    ends = [0, rows[-1]["load"]]
    line = [number(result, "fixed_us") + load * number(result, "token_us") for load in ends]
    points = {
        "x": column(rows, "load"),
        "y": column(rows, "median_us"),
        "name": "Measured (median)",
    }
    return charts.figure(
        "One expert's time against its load",
        [
            points | {"type": "scatter", "mode": "markers", "marker": {"size": 9}},
            {"type": "scatter", "mode": "lines", "x": ends, "y": line, "name": "Fitted line"},
        ],
        260,
        xaxis={"title": "tokens"},
        yaxis={"title": "time (µs)", "rangemode": "tozero"},
    )


def say(result: Result) -> Markup:
    """The costs, and once all are known a button that puts them in the model."""
    sentence = html(
        "An expert takes <b>{:g} µs</b> to start and <b>{:g} µs</b> for each token.",
        *(number(result, name) for name in ("fixed_us", "token_us")),
    )
    if result.metrics["dense_us"] is None:
        return sentence
    return html(
        "{} Attention and the rest take <b>{:g} µs</b> a token in each layer. "
        '<button class="pp-action" data-set="{}" data-reveal="view-moe-latency">Use these costs '
        "above</button>",
        *(sentence, result.metrics["dense_us"], json.dumps(result.metrics)),
    )
