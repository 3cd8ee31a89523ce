"""A tab described as data, from which the browser keeps its state. `state.js` reads it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from backend.core import recorded
from backend.core.contract import config
from backend.core.contract.paper import Input, Paper
from backend.core.contract.settings import READER_SETTINGS, Choice, Control, Number, Text
from backend.core.runtime.lessons import checked
from components.page import lessons, placement
from components.page.placement import PlacedView
from components.tabs import tab_of


def _parsed(paper: Paper, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: paper.owners[name].parse_one(name, value) for name, value in values.items()}


def opening(paper: Paper) -> dict[str, Any]:
    """The defaults, but with the claim check's own settings as its record has them."""
    shipped = recorded.read(paper, f"{paper.id}.claim")
    users = Counter(name for e in paper.experiments for name in e.settings.model_fields)
    own = {n: v for n, v in (shipped.settings if shipped else {}).items() if users[n] == 1}
    return paper.defaults | own


def _control(paper: Paper, name: str, control: Control) -> dict[str, Any]:
    described: dict[str, Any] = {"label": control.label, "kind": "checkbox"}
    if isinstance(control, Number):
        described |= {"kind": "number", "range": [control.low, control.high, control.step]}
    elif isinstance(control, Choice):
        described |= {"kind": "choice", "options": list(control.options.items())}
    elif isinstance(control, Text):
        shipped = (_parsed(paper, one) for one in (paper.defaults, *paper.examples) if name in one)
        examples = list(dict.fromkeys(one[name] for one in shipped))
        described |= {"kind": "text", "private": control.private, "joiner": control.joiner}
        described["examples"] = examples
    return described


def _texts(paper: Paper, placed: PlacedView) -> list[str]:
    """The settings in which a visitor types what the view reads."""
    wanted = placed.experiment.input
    return [
        name
        for name in (wanted.replaces if wanted else placed.controls)
        if isinstance(control := paper.controls[name], Text) and control.private and name != "ask"
    ]


def _view(paper: Paper, placed: PlacedView) -> dict[str, Any]:
    experiment, handover = placed.experiment, placed.view.handover
    return {
        "experiment": experiment.name,
        "id": placed.id,
        "title": placed.title,
        "settings": list(experiment.settings.controls()),
        "fileOnly": experiment.settings.file_only(),
        "follows": placed.follows,
        "slow": experiment.lane == "long",
        "place": placed.place,
        "input": experiment.input and placement.inputs(paper.id).index(experiment.input),
        "texts": _texts(paper, placed),
        "handsTo": handover and handover.target.name,
    }


def _input(paper: Paper, wanted: Input) -> dict[str, Any]:
    # The claim check opens at its record's size, and on a file it starts as a quick one.
    quick_check, takes_claim = {"size": "quick"}, wanted == paper.experiment("claim").input
    # What a file replaces is still in use if a view that lacks the file follows it or stands by it.
    in_use = {
        name
        for placed in placement.views(paper.id)
        if placed.experiment.input != wanted
        for name in (placed.experiment.settings.model_fields if placed.follows else placed.controls)
    }
    return {
        "many": wanted.many.value if wanted.many else 0,
        "photos": wanted.many is config.PHOTOS,
        "joins": bool(wanted.many) and wanted.joins,
        "replaces": wanted.replaces,
        "voids": [name for name in wanted.replaces if name not in in_use],
        "neutral": dict(wanted.neutral) | (quick_check if takes_claim else {}),
        "reading": placement.reading(paper.id, wanted),
        "previewedBy": [
            name
            for name in dict.fromkeys((*tab_of(paper.id).reading, *READER_SETTINGS))
            if all(name in e.settings.model_fields for e in paper.experiments if e.input == wanted)
        ],
    }


def describe(name: str) -> dict[str, Any]:
    """Describe the tab of the paper with this id."""
    tab = tab_of(name)
    paper = tab.paper
    return {
        "id": paper.id,
        "opening": opening(paper),
        "controls": {n: _control(paper, n, control) for n, control in paper.controls.items()},
        "views": [_view(paper, placed) for placed in placement.views(name)],
        "inputs": [_input(paper, wanted) for wanted in placement.inputs(name)],
        "presets": [_parsed(paper, preset.values) for preset in paper.presets],
        "tour": paper.tour and lessons.played(checked(paper.tour)),
        "clears": dict(tab.clears),
        "shownWith": dict(tab.shown_with),
        "game": tab.game,
        "uploadMB": config.UPLOAD_MB.value,
    }
