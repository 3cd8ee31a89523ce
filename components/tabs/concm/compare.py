"""`concm.compare`: all five methods' accuracies, stage by stage."""

from markupsafe import Markup

from backend.engines.concm.outputs import CompareResult
from backend.engines.concm.spec import PAPER
from components.draw.markup import html
from components.draw.view import View
from components.tabs.concm import accuracies


def _say(result: CompareResult) -> Markup:
    if "concm_harmonic" not in result.metrics:
        return html("The methods take their turns, the simplest first.")
    return html(
        "Harmonic accuracy averages <b>{:.1%}</b> with ConCM, {:.1%} with a fixed structure, "
        "and {:.1%} with plain prototypes, which train nothing.",
        result.metrics["concm_harmonic"],
        result.metrics["fixed_harmonic"],
        result.metrics["plain_harmonic"],
    )


VIEW = View(PAPER.experiment("compare"), accuracies.PANELS, _say)
