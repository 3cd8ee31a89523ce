"""No view of any paper shows a number or a plural as a program would print it."""

import re
from collections.abc import Iterator
from contextlib import suppress

import pytest
from markupsafe import Markup

from backend.core import catalog, recorded
from backend.core.contract.errors import InputError
from backend.core.contract.results import Result, finish
from backend.core.contract.settings import Number
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from components.draw import charts, claims
from components.tabs import tabs
from tests.components.draw.visible import visible

VIEWS = {
    view.experiment.name: view
    for tab in tabs()
    for view in (*tab.views, *(section.view for section in tab.sections), claims.view(tab))
}
FAULTS = {
    "an exponent": r"\de[+-]\d",
    "a negative zero": r"(?<![\w.])[-−]0(\.0+)?(?![.,]?\d)",
    "an undefined number": r"(?<![A-Za-z])(nan|inf)(?![A-Za-z])",
    "ten digits or more": r"\d(,?\d){9}",
}
ONE_AND_A_WORD_IN_S = re.compile(r"(?:(\w+) )?(?<![\w.,/+−-])1 ([a-z]+[^\Wsu]s)\b")
NUMBERED = {"reader", "layer", "round", "step", "stage", "row", "expert", "device", "rank", "seed"}
NOT_PLURALS = {"was", "has", "its", "this", "does", "means"}


def faults(text: str) -> list[str]:
    """Name each fault in a text, with the words around it."""
    found = [(kind, m) for kind, pattern in FAULTS.items() for m in re.finditer(pattern, text)]
    found += [
        ("a plural after 1", m)
        for m in ONE_AND_A_WORD_IN_S.finditer(text)
        if (m[1] or "").lower() not in NUMBERED and m[2] not in NOT_PLURALS
    ]
    return [f"{kind}: {text[max(m.start() - 20, 0) : m.end() + 20]!r}" for kind, m in found]


def results(name: str) -> Iterator[Result]:
    """The record, and if it is instant, the defaults, the presets and each slider's two ends."""
    paper, experiment = catalog.find(name)
    if record := recorded.read(paper, name):
        yield record
    if experiment.lane != "instant":
        return
    controls = experiment.settings.controls()
    for values in ({}, *(preset.values for preset in paper.presets)):
        own = {setting: value for setting, value in values.items() if setting in controls}
        yield finish(execution.execute(Job.create(name, own)))
    for setting, control in controls.items():
        if isinstance(control, Number) and control.step:
            for end in (control.low, control.high):
                with suppress(InputError):  # an end may contradict another setting's default
                    yield finish(execution.execute(Job.create(name, {setting: end})))


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, view in VIEWS.items()
        if view.experiment.lane == "instant" or recorded.read(catalog.find(name)[0], name)
    ],
)
def test_numbers_and_plurals_are_written_for_people(name: str) -> None:
    view = VIEWS[name]
    draws = [view.say, *(panel.draw for panel in view.pictures)]
    found = {f for result in results(name) for draw in draws for f in faults(visible(draw(result)))}
    assert sorted(found) == []


@pytest.mark.parametrize(
    ("markup", "faulty"),
    [
        ("It takes <b>9.41e+04</b> steps.", True),
        ("It is 205,265,600,183 times as likely.", True),
        ("A cosine of -0.00.", True),
        ("A gain of -0%.", True),
        ("It is right <b>nan%</b> of the time.", True),
        ("It keeps <b>1</b> experts.", True),
        ('<i title="Its 1 observations"></i>', True),
        ("""<span data-frames='{"text":["0 pulls","1 pulls"]}'>0 pulls</span>""", True),
        ("-0.05, 94,100, 205 billion, 1 expert, 11 experts, 0.1 seconds and 1 class.", False),
        ("Reader 1 wants a banana, and 1 is enough.", False),
        ("<td>1</td><td>experts</td>", False),
        ('<circle cx="1e-05" cy="-0.0"/>', False),
    ],
)
def test_the_check_itself(markup: str, faulty: bool) -> None:
    assert bool(faults(visible(Markup(markup)))) == faulty


def test_the_check_reads_a_charts_words_and_not_its_data() -> None:
    assert faults(visible(charts.figure("Gain", [charts.line("1 pulls", "red", [1], [1])], 100)))
    assert not faults(visible(charts.figure("Gain", [charts.line("A", "red", [1], [1e-9])], 100)))
