"""ConCM: prototypes moving to their targets on a ring, and a class of one's own."""

from markupsafe import Markup

from backend.engines.concm.spec import PAPER
from components.draw.view import Section, Tab
from components.tabs.concm import claim, compare, metrics, stages, teach

_CARD = Markup(
    '<circle cx="120" cy="55" r="46" fill="#8b929c14" stroke="#8b929c"/>'
    '<g stroke-linecap="round">'
    '<path d="M120 9v10M164 41l-10 3M147 92l-6-8M93 92l6-8" stroke="#e69f00" stroke-width="2"/>'
    '<path d="M120 19h0M154 44h0M141 84h0M99 84h0" stroke="#e69f00" stroke-width="10"/>'
    '<path d="M76 41l30 11" stroke="#2b8cd6" stroke-width="2"/>'
    '<path d="M106 52h0" stroke="#2b8cd6" stroke-width="16"/></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="A model knows 16 kinds of creature, and meets two more at each stage. Training pulls "
    "each kind to a target of its own. A fixed structure sets the targets beforehand; ConCM moves "
    "them to meet the newcomers.",
    controls=("shots", "alpha", "base_weight"),
    views=(stages.VIEW,),
    sections=(
        Section(
            "Teach a new class",
            "The model knows sixty classes of CIFAR-100, from apple to pine tree. Add one: our "
            "creature, or a few photos under “Your data”.",
            teach.VIEW,
            ("name", "parts", "classify"),
        ),
        Section(
            "Ablation: which half does the work?",
            "ConCM matches the targets and calibrates the prototypes. Here each is also tried "
            "alone, with the main view's settings.",
            compare.VIEW,
            ("dataset",),
        ),
    ),
    evidence=claim.EVIDENCE,
    measure="mean harmonic accuracy (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
