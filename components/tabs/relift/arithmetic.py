"""`relift.arithmetic`: the sentence. Its charts are in `training_charts.py`."""

from markupsafe import Markup

from backend.core.contract.numerals import counted, percent
from backend.engines.relift.outputs import ArithmeticResult
from backend.engines.relift.spec import METHODS
from components.draw.markup import html


def say(result: ArithmeticResult) -> Markup:
    """Count the supervised steps so far or, at the end, compare accuracy before and after."""
    if not result.tables["scores"]:
        steps = sum(row["tuned"] for row in result.tables["buffer"])
        return html("Supervised steps taken: {}. The test comes at the end.", steps)
    untrained, trained = result.tables["scores"]
    return html(
        "With {} and {}, held-out accuracy goes from {} to <b>{}</b>.",
        METHODS[result.settings["method"]],
        counted(trained["demonstrations"], "demonstration"),
        percent(untrained["accuracy"]),
        percent(trained["accuracy"]),
    )
