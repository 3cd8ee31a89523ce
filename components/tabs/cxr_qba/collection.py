"""`cxr-qba.collection`: the questions' grades, and each extractor's agreement with the codes."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed
from backend.engines.cxr_qba.outputs import CollectionResult
from backend.engines.cxr_qba.spec import PAPER
from components.draw.markup import html
from components.draw.view import Html, Plot, View
from components.tabs.cxr_qba import studies
from components.tabs.cxr_qba.agreement import agreement_by_finding


def _grades(result: CollectionResult) -> Figure:
    return studies.grade_histogram(result.tables["grades"])


def _say(result: CollectionResult) -> Markup:
    metrics = result.metrics
    sentence = html(
        "{} {} {}.",
        counted(metrics["reports"], "report"),
        "gives" if metrics["reports"] == 1 else "give",
        counted(metrics["pairs"], "question"),
    )
    if "rules" in metrics:
        sentence += html(
            " The findings agree with the codes at an MCC of <b>{}</b> by rules, and {} "
            "by keywords.",
            fixed(metrics["rules"]),
            fixed(metrics["keywords"]),
        )
    if "cues" in metrics:
        sentence += html(" Six negation cues lift keywords to {}.", fixed(metrics["cues"]))
    if "model" in metrics:
        sentence += html(" The prompted model reaches <b>{}</b>.", fixed(metrics["model"]))
    return sentence


VIEW = View(
    PAPER.experiment("collection"),
    (Plot(agreement_by_finding, 3), Plot(_grades, 2)),
    _say,
    more=(Html(studies.download),),
)
