from typing import Annotated

from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Paper
from backend.core.contract.settings import Number, Settings, Text


class Toy(Settings):
    act: Annotated[str, Text("Act", "What to do.", private=False)] = "answer"
    words: Annotated[str, Text("Words", "A user's own.")] = ""
    seconds: Annotated[float, Number("Seconds", "The time that it claims.", 0, 1000)] = 0.1

    def needs(self, upload):
        return Needs(self.seconds)


PAPER = Paper(
    *("toy", "tests.toy", "Toy", "?", "Toy", "", ""),
    claim=ClaimSpec("", "", "", ""),
    experiments=tuple(
        Experiment(f"toy.{name}", "", lane, Toy, cached=name != "timing")
        for name, lane in {
            "instant": "instant",
            "quick": "quick",
            "long": "long",
            "other": "long",
            "timing": "quick",
        }.items()
    ),
)
