"""MoE latency: expert loads under the cap, devices waiting for the slowest, and lost quality."""

from markupsafe import Markup

from backend.engines.moe.spec import PAPER
from components.draw.markup import html, join
from components.draw.view import Handover, Html, Plot, Section, Tab, View
from components.tabs.moe import claim, costs, latency, metrics, quality, queues

_CARD = join(
    html(
        '<rect x="{x}" y="{top}" width="16" height="{dropped}" fill="#d55e00" opacity=".55"/>'
        '<rect x="{x}" y="{kept_top}" width="16" height="{kept}" fill="#2b8cd6"/>',
        x=22 + 20 * i,
        top=102 - load,
        dropped=max(load - 50, 0),
        kept_top=102 - min(load, 50),
        kept=min(load, 50),
    )
    for i, load in enumerate([30, 42, 18, 94, 26, 36, 66, 14, 44, 24])
) + Markup('<path d="M14 52h212" stroke="#d55e00" stroke-width="2" stroke-dasharray="6 4"/>')
_LATENCY = View(
    PAPER.experiment("latency"),
    (Html(queues.draw), Plot(latency.timeline)),
    latency.say,
    more=(
        Html(latency.load_heatmap, 3),
        Html(latency.token_drops, 3),
        Html(latency.alternatives, 4),
        Html(latency.hardware_editor, 3),
    ),
)
_QUALITY = View(
    PAPER.experiment("quality"),
    (Html(quality.token_losses), Plot(quality.curve)),
    quality.say,
    under=(Html(quality.continuations),),
    handover=Handover("Open its trace in the main view", _LATENCY.experiment, "trace"),
)
_COSTS = View(PAPER.experiment("costs"), (Plot(costs.timings),), costs.say, verb="Measure")

TAB = Tab(
    paper=PAPER,
    intro="A mixture of experts (MoE) sends each token to a few of many small networks, spread "
    "over devices. Popular experts get long queues, and all wait for them. So cap the queues.",
    controls=("gamma", "devices", "batch", "policy", "trace"),
    views=(_LATENCY,),
    sections=(
        Section(
            "Quality under the cap",
            "Run your text through the real Granite model, with the tab's Capacity factor and Drop "
            "policy acting in every layer. It needs about 4 GB of memory.",
            _QUALITY,
            ("text", "renormalise", "spread"),
        ),
        Section(
            "Time the experts on this machine",
            "The model of time rests on these timings of Granite's real weights, with one CPU "
            "thread standing for one device.",
            _COSTS,
            ("rounds",),
        ),
    ),
    evidence=(Html(claim.policies),),
    measure="accuracy (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
