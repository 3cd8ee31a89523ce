"""PerFit: shifts with a common part and a personal one, edits swapped, and both stages trained."""

from markupsafe import Markup

from backend.engines.perfit.spec import PAPER
from components.draw.view import Section, Tab
from components.tabs.perfit import claim, metrics, shifts, swap, train

_CARD = Markup(
    '<path d="M25 75L150 55" stroke="#e69f00" stroke-width="5"/>'
    '<path d="M162 53l-18 11-3-16z" fill="#e69f00"/>'
    '<path d="M162 53l20-35m-20 35l45-12m-45 12l40 24m-40-24l10 42m-10-42l-12-33" '
    'stroke="#2b8cd6"/>'
    '<path d="M182 18h0M207 41h0M202 77h0M172 95h0M150 20h0" '
    'stroke="#2b8cd6" stroke-width="13" stroke-linecap="round"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="Your history in the prompt shifts a model's hidden state, the numbers that it thinks "
    "with. Most of that shift is the same for everyone. PerFit learns that part once, and a tiny "
    "rest for you.",
    controls=("layer", "shown", "crowd", "centred"),
    views=(shifts.VIEW,),
    sections=(
        Section(
            "Swap personal edits",
            "Simulated readers sort headlines by topic, each with three quirks. An edit is a "
            "learned shift of distilgpt2's state. We trained a collective one, and a personal one "
            "for each reader.",
            swap.VIEW,
            ("reader", "lender", "text"),
            follows=True,
        ),
        Section(
            "Train both stages",
            "Edits are trained at the main view's layer. The baselines put similar items of the "
            "history in the prompt (retrieval), or train a small adapter (LoRA) for each user.",
            train.VIEW,
            ("dataset", "history", "personal", "ask"),
        ),
    ),
    evidence=claim.EVIDENCE,
    measure="accuracy on later items (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
