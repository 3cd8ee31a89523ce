"""HaDola: digits meeting two gates, people's answers beside the model's, and calibration."""

from markupsafe import Markup

from backend.engines.hadola.spec import PAPER
from components.draw.view import Section, Tab
from components.tabs.hadola import claim, funnel, metrics, train

_CARD = Markup(
    '<path d="M40 12h160l-26 26H66z" fill="#8b929c80"/>'
    '<path d="M69 42h102l-24 26H93z" fill="#a06be0"/>'
    '<path d="M96 72h48v26H96z" fill="#009e73"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="Simulated people label a few digits (the seed), and say how sure they are. The model "
    "labels the rest, and learns only from those that pass two gates: a window on its confidence, "
    "and an error trigger.",
    controls=("share", "width", "trigger", "shown"),
    views=(funnel.VIEW,),
    sections=(
        Section(
            "Ablations: which part matters?",
            "The whole method beside itself with one part taken out, with the tab's settings, and "
            "on real people's votes if you like. Plain supervised fine-tuning (SFT) learns only "
            "the majority answers. It is also trained on the items of which people were most and "
            "least sure.",
            train.VIEW,
            ("dataset", "rounds", "ask"),
        ),
    ),
    evidence=claim.EVIDENCE,
    measure="HU-accuracy on the test (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
