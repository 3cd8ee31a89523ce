"""RAPPO: which pairs are dropped, what that does to accuracy, and how the model then writes."""

from markupsafe import Markup

from backend.engines.rappo.spec import PAPER
from components.draw.markup import html, join
from components.draw.view import Section, Tab
from components.tabs.rappo import claim, metrics, pairs, train

_CARD = join(
    html('<circle cx="{}" cy="{}" r="4" fill="#8b929c"/>', 30 + 37 * i % 180, 96 - 13 * i % 34)
    for i in range(26)
) + Markup(
    '<path d="M120 6v98" stroke="#8b929c" stroke-dasharray="5 4"/>'
    '<g fill="none" stroke-width="2.5">'
    '<path d="M55 21l8 8m0-8-8 8M88 33l8 8m0-8-8 8M162 26l8 8m0-8-8 8" stroke="#d55e00"/>'
    '<g stroke="#2b8cd6"><circle cx="59" cy="25" r="11"/><circle cx="92" cy="37" r="11"/></g></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="DPO teaches a model from pairs of a better and a worse text; here, better means more "
    "cheerful. RAPPO skips the hardest pairs, unless the untrained model already agreed with them.",
    controls=("noise", "q", "gate", "loss", "step"),
    views=(pairs.VIEW,),
    sections=(
        Section(
            "Fine-tune with LoRA",
            "The main view trains one layer on top of distilgpt2. Here its last block is trained "
            "with LoRA, with the same label noise, q, threshold and loss, so that you can read "
            "what it then writes, and how a sentiment model scores that.",
            train.VIEW,
            ("dataset", "steps", "batch", "ask"),
        ),
    ),
    evidence=claim.PANELS,
    measure="sentiment of the written text, from 0 to 1",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
