"""What a tab file declares. `components.page` turns it into controls and layout.

A function that draws takes its experiment's `TypedResult`, named in the engine's `outputs.py`.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.paper import Experiment, Paper


def or_nan(value: float | None) -> float:
    """A result's number for arithmetic and formatting. JSON holds None where it was NaN."""
    return math.nan if value is None else value


def grid(*points: Iterable[Mapping[str, Any]], **axes: Iterable[Any]) -> list[dict[str, Any]]:
    """Every combination of one of each list of points, and one value of each named setting.

    >>> grid([{"a": 0, "b": 1}], c=(2, 3))
    [{'a': 0, 'b': 1, 'c': 2}, {'a': 0, 'b': 1, 'c': 3}]
    """
    named = ([{name: value} for value in values] for name, values in axes.items())
    return [
        {name: value for part in parts for name, value in part.items()}
        for parts in itertools.product(*points, *named)
    ]


def by_method(methods: Mapping[Any, str], measures: Mapping[str, str]) -> dict[str, str]:
    """Label a metric for each measure and method. In a measure's name, {} stands for the method.

    >>> by_method({"": "Calibrated", "raw": "Raw"}, {"{}_auroc": "AUROC"})
    {'auroc': 'Calibrated: AUROC', 'raw_auroc': 'Raw: AUROC'}
    """
    return {
        pattern.format(name).strip("_"): f"{method}: {measure}"
        for pattern, measure in measures.items()
        for name, method in methods.items()
    }


@dataclass(frozen=True)
class Plot:
    """A Plotly chart of a result. `scale` is its share of the row."""

    draw: Callable[[Any], Figure]
    scale: int = 1


@dataclass(frozen=True)
class Html:
    """A picture of a result in HTML or SVG."""

    draw: Callable[[Any], Markup]
    scale: int = 1


Panel = Plot | Html


@dataclass(frozen=True)
class Handover:
    """A button that makes the one record of a result's `table` the input file of `target`."""

    label: str
    target: Experiment
    table: str


@dataclass(frozen=True)
class View:
    """One experiment on the page: a row of `panels`, perhaps one `under` it, and a sentence.

    `more` pictures stand beneath these. In a section that waits for Run, they and `under` are
    folded until it runs. All get partial results too, if there are any. `verb` is on its button.
    The static edition plays the settings in `prepared`. Without any, a quick view gets a grid over
    its main controls.
    """

    experiment: Experiment
    panels: tuple[Panel, ...]
    say: Callable[[Any], Markup]
    under: tuple[Panel, ...] = ()
    more: tuple[Panel, ...] = ()
    scale: int = 1
    verb: str = "Run"
    handover: Handover | None = None
    prepared: Sequence[Mapping[str, Any]] = field(default=(), compare=False)

    @property
    def pictures(self) -> tuple[Panel, ...]:
        """All the view's panels, in the order of the page."""
        return (*self.panels, *self.under, *self.more)


@dataclass(frozen=True)
class Section:
    """A further view on a sub-tab, with its own controls. Unless it `follows`, it waits for Run."""

    title: str
    intro: str
    view: View
    controls: tuple[str, ...]
    follows: bool = False


@dataclass(frozen=True)
class Tab:
    """A paper's tab. `views` stand beside the main `controls` and follow them.

    A setting that is named nowhere goes under "More settings".
    """

    paper: Paper
    intro: str
    controls: tuple[str, ...]
    views: tuple[View, ...]
    measure: str  # the title of the axis on which the claim check compares the methods
    card: Markup  # SVG for Home, in a box of 240 by 110
    sections: tuple[Section, ...] = ()
    evidence: tuple[Panel, ...] = ()  # further pictures of the claim check
    reading: tuple[str, ...] = ()  # the settings that say how to read an upload
    own_data: Markup = field(default_factory=Markup)  # said under Your data, before any upload
    # Resets a setting when one of the listed settings changes, or the file does.
    clears: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    editors: Mapping[str, Markup] = field(default_factory=dict)  # each follows the named control
    # Hides a setting's control for as long as both it and another setting are empty.
    shown_with: Mapping[str, str] = field(default_factory=dict)
    game: tuple[str, ...] = ()  # the settings that hold a game in play, which presets leave alone
    # By experiment, the metrics that a sweep can draw, with their labels. The main one is first.
    metric_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
