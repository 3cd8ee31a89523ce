"""PrefixMemory: a prefix's share of attention fading, and three methods training."""

from markupsafe import Markup

from backend.engines.prefix_memory.spec import PAPER
from components.draw.view import Plot, Section, Tab
from components.tabs.prefix_memory import attention, claim, metrics, train

_CARD = Markup(
    '<g stroke-width="20"><path d="M20 22h90M20 55h45M20 88h16" stroke="#e69f00"/>'
    '<path d="M65 55h60M36 88h108" stroke="#8b929c"/>'
    '<path d="M110 22h50M125 55h35M144 88h16" stroke="#009e73"/>'
    '<path d="M176 22h44M176 55h44M176 88h44" stroke="#2b8cd6"/></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="Prefix tuning steers a model with a few trained tokens, which must compete with the "
    "input for attention. PrefixMemory adds a trained memory outside that competition.",
    controls=("filler", "prefix", "text"),
    views=(attention.VIEW,),
    sections=(
        Section(
            "Train a memory, a prefix and LoRA",
            "A model learns to name a request's intent from a few examples: with a memory, with a "
            "prefix of the main view's length, and with LoRA, the usual small adapter. Choose "
            "SmolLM2 for the claim check's setup. The memory's shape and start are our reading of "
            "the paper.",
            train.VIEW,
            ("model", "dataset", "shots", "start", "ask"),
        ),
    ),
    evidence=(Plot(claim.shares), Plot(claim.accuracies)),
    measure="held-out accuracy (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
