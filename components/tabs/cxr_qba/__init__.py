"""CXR-QBA: a report as a graph and as questions, and extractors compared on many reports."""

from backend.engines.cxr_qba.spec import PAPER
from components.draw.markup import html
from components.draw.view import Section, Tab
from components.tabs.cxr_qba import claim, collection, metrics, report
from components.tabs.cxr_qba.chest import CHEST

_CARD = html(
    '<path d="M14 28h70M14 55h56M14 82h64" stroke="#8b929c" stroke-width="7" '
    'stroke-linecap="round"/>'
    '<g transform="translate(128 5) scale(.25)">{}'
    '<rect x="52" y="215" width="118" height="110" fill="#d55e0055" stroke="#d55e00" '
    'stroke-width="9"/></g>'
    '<path d="M78 55Q110 55 140 72" fill="none" stroke="#d55e00" stroke-width="2"/>',
    CHEST,
)

TAB = Tab(
    paper=PAPER,
    intro="A report becomes a graph of findings and regions, and the graph becomes questions to "
    "train a model on. This is a lesson in making data sets: it sees no X-ray, and is not for "
    "clinical use.",
    controls=("report", "fault", "extractor"),
    views=(report.VIEW,),
    sections=(
        Section(
            "Rules, or a language model?",
            "The paper prompts a model of 70 billion weights. Here a small one is scored beside "
            "our rules, against each report's known findings. "
            "MCC is the correlation between the two.",
            collection.VIEW,
            ("dataset", "limit", "readers", "model"),
        ),
    ),
    evidence=claim.EVIDENCE,
    measure="MCC with the codes (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
