"""Which views a tab has, and in which of its parts each stands.

A place is a part, such as `claims`, or one of a part's sub-tabs, such as `explore:more`.
"""

import functools
from dataclasses import dataclass

from backend.core import catalog
from backend.core.contract.paper import Experiment, Input
from backend.core.contract.settings import READER_SETTINGS
from components.draw import claims
from components.draw.view import View
from components.tabs import tab_of

PARTS = {"explore": "Explore", "data": "Your data", "claims": "The claims", "how": "How it works"}


@dataclass(frozen=True)
class PlacedView:
    """A view with the controls beside it. If it `follows`, it runs by itself when that is cheap."""

    view: View
    controls: tuple[str, ...]
    follows: bool
    place: str
    title: str

    @property
    def experiment(self) -> Experiment:
        """The experiment that it draws."""
        return self.view.experiment

    @property
    def folded(self) -> bool:
        """Whether only its first row of pictures shows until it is run, to keep Explore short."""
        return self.place.startswith("explore:") and not self.follows

    @property
    def id(self) -> str:
        """The id of its element."""
        return "view-" + self.experiment.name.replace(".", "-")


@functools.cache
def views(paper: str) -> tuple[PlacedView, ...]:
    """A tab's main views, then those of its sections, then its claim check."""
    declared = tab_of(paper)
    return (
        *(
            PlacedView(view, declared.controls, True, "explore", declared.paper.short)
            for view in declared.views
        ),
        *(
            PlacedView(s.view, s.controls, s.follows, f"explore:{s.view.experiment.name}", s.title)
            for s in declared.sections
        ),
        PlacedView(claims.view(declared), ("size",), False, "claims", PARTS["claims"]),
    )


def view(experiment: str) -> PlacedView:
    """The view of an experiment."""
    paper, found = catalog.find(experiment)
    return next(placed for placed in views(paper.id) if placed.experiment is found)


def inputs(paper: str) -> list[Input]:
    """The kinds of file that a tab takes. The browser knows each by its place in this list."""
    return list(dict.fromkeys(p.experiment.input for p in views(paper) if p.experiment.input))


def reading(paper: str, wanted: Input) -> list[str]:
    """The settings that say how to read one kind of file."""
    takers = [p for p in views(paper) if p.experiment.input == wanted]
    return [
        name
        for name in dict.fromkeys((*tab_of(paper).reading, *READER_SETTINGS))
        if any(name in p.experiment.settings.model_fields for p in takers)
        and not any(name in p.controls for p in takers)
    ]
