"""What a first screen says is what its pictures show."""

import pytest

import backend
from backend.core import catalog, recorded
from backend.core.runtime.jobs import Job
from components.page import home, placement
from components.tabs.polyshap.explain import feature_interactions
from tests.engines.words import said


def preset_result(paper, label):
    found = catalog.paper(paper)
    job = Job.within(found.experiments[0], found.preset_values[label])
    return recorded.matching(job) or backend.run(job.experiment.name, **dict(job.settings))


def drawn(result, panel):
    return placement.view(result.experiment).view.panels[panel].draw(result)


def test_each_stop_of_homes_route_shows_what_it_promises():
    critters, exam, experts = (preset_result(paper, label) for paper, label, _ in home.ROUTE)
    (happy,) = (row for row in critters.tables["rewards"] if row["reward"] == "happy")
    assert happy["blend"] > happy["base"] + 2
    assert "The planted choice fools" in said(exam)
    assert experts.metrics["speed_up"] > 2


def test_perfit_marks_the_ranks_that_it_states():
    result = preset_result("perfit", "Only what is personal")
    chart = drawn(result, 1)
    personal, control = (sum(share < 0.9 for share in curve.y) for curve in chart.data)
    assert [shape.x0 for shape in chart.layout.shapes[1:]] == [personal, control]
    assert f"but {personal} hold 90%" in said(result)
    assert f"it takes {control}." in said(result)


def test_perfit_states_where_random_text_lies_along_the_arrow():
    result = backend.run("perfit.shifts")
    _, users, control = drawn(result, 1).data
    assert f"{sum(control.x) / sum(users.x):.0%} of the way along" in said(result)


def test_concms_bars_are_the_last_accuracies():
    result = preset_result("concm", "A single picture")
    old, new = drawn(result, 1).data
    for bars, kind in ((old, "base"), (new, "novel")):
        wanted = [result.metrics[f"{method}_{kind}"] for method in ("concm", "fixed", "plain")]
        assert list(bars.y) == pytest.approx(wanted)


def test_a_text_above_nearly_all_humans_is_told_why_it_is_not_flagged():
    assert "yet below the threshold" in said(preset_result("mgt", "Written by people"))
    assert "and below the threshold" in said(preset_result("mgt", "A machine in disguise"))


def test_the_planted_error_opens_on_an_answer_that_it_spoils():
    assert "<b>Grade D</b>" in drawn(preset_result("cxr-qba", "Plant an error"), 1)


def test_a_posed_sign_reports_its_false_alarms():
    (note,) = preset_result("emg", "Teach it a new sign").notes
    assert "of the other gestures' windows" in note


def test_exact_estimates_are_not_drawn_as_errors():
    chart = drawn(preset_result("polyshap", "Penguins, with categories and gaps"), 1)
    assert [note.text for note in chart.layout.annotations] == ["Both estimates are exact."]


def test_a_linear_model_is_said_to_have_no_interactions():
    result = backend.run("polyshap.explain", model="linear", order=2)
    (note,) = feature_interactions(result).layout.annotations
    assert note.text == "The fit finds no interactions."
