"""`concm.compare`: all five methods' accuracies, stage by stage."""

from markupsafe import Markup

from backend.core.contract.numerals import percent
from backend.engines.concm.outputs import CompareResult
from backend.engines.concm.spec import PAPER
from components.draw.markup import html
from components.draw.view import View
from components.tabs.concm import accuracies


def _say(result: CompareResult) -> Markup:
    if "concm_harmonic" not in result.metrics:
        return html("The methods run one after another, the simplest first.")
    return html(
        "Harmonic accuracy averages <b>{}</b> with ConCM, {} with a fixed structure, and {} with "
        "plain prototypes, which train nothing.",
        percent(result.metrics["concm_harmonic"], 1),
        percent(result.metrics["fixed_harmonic"], 1),
        percent(result.metrics["plain_harmonic"], 1),
    )


VIEW = View(PAPER.experiment("compare"), accuracies.PANELS, _say)
