"""What every paper owes the core and the page. A new paper is covered by being listed."""

import json
import random
import re
from contextlib import closing

import numpy as np
import pytest
import torch
from markupsafe import Markup

from backend.core import catalog, recorded
from backend.core.contract.results import Result, finish
from backend.core.models import hub, loading
from backend.core.runtime import cache, execution, preparing
from backend.core.runtime.jobs import Job
from backend.core.stats import decisions, intervals
from components.draw import charts, claims
from components.export import links
from components.page import articles
from components.tabs import tabs
from tests.engines.declared import check_types
from tests.promises import interface

PAPERS = catalog.papers()
RELEASES = interface.releases()
VIEWS = {
    view.experiment.name: view
    for tab in tabs()
    for view in (*tab.views, *(section.view for section in tab.sections), claims.view(tab))
}


def cases(wanted=lambda experiment: True, slow=lambda experiment: False):
    for experiment in (e for paper in PAPERS for e in paper.experiments if wanted(e)):
        large = hub.GRANITE_MOE in experiment.settings().needs(None).models
        marks = [pytest.mark.slow] if large or slow(experiment) else []
        yield pytest.param(experiment, id=experiment.name, marks=marks)


def shows_nan(shown):
    """Whether a sentence or a picture holds NaN or infinity as text, with any sign or unit."""
    text = shown if isinstance(shown, str) else shown.to_json()
    text = re.sub(r'(base64,|base64="|"bdata":")[^"]*', "", text)
    return bool(re.search(r"(?<![A-Za-z])(nan|inf)(?![A-Za-z])", text))


def drawn(result):
    view = VIEWS[result.experiment]
    check_types(result)
    pictures = [panel.draw(result) for panel in view.pictures]
    sentence = view.say(result)
    for shown in (sentence, *pictures):
        assert not shows_nan(shown), shown
    return len(pictures) > 0 and isinstance(sentence, Markup)


@pytest.mark.parametrize(
    ("shown", "faulty"),
    [
        (Markup("It is right <b>nan%</b> of the time."), True),
        (Markup("by +nan, or nan×."), True),
        (Markup("It takes <b>-inf</b> s."), True),
        (Markup('<circle cx="nan"/>'), True),
        (charts.figure("Gain: nan%", [], 100), True),
        (Markup("A banana, finance and information."), False),
        (Markup('<img src="data:image/png;base64,AA/nan+A=">'), False),
        (charts.figure("A gap", [charts.line("A", "red", [1], [float("nan")])], 100), False),
    ],
)
def test_the_check_for_undefined_numbers(shown, faulty):
    assert shows_nan(shown) == faulty


@pytest.mark.parametrize("experiment", list(cases()))
def test_smoke_runs_export_and_draw(experiment):
    job = Job.create(experiment.name, experiment.smoke)

    def watch(progress):
        assert not progress.partial or drawn(job.result(progress.partial))

    with closing(execution.execute(job)) as steps:  # or else a failure keeps the next job waiting
        result = finish(steps, watch)
    assert Result.from_json(result.to_json()) == result
    assert set(json.loads(result.to_json())) == {
        *("schema", "experiment", "settings", "metrics", "tables"),
        *("claim", "claims", "notes", "provenance"),
    }
    assert result.provenance.data
    assert any(result.tables.values())
    for release in RELEASES.values():
        promised = release["experiments"].get(experiment.name)
        if promised and promised["smoke"].items() <= result.settings.items():
            assert set(interface.names(result)) >= set(promised["names"])
            assert set(interface.files(result)) >= set(promised["files"])
    assert (result.claim is not None) == experiment.name.endswith(".claim")
    assert drawn(result)


@pytest.mark.parametrize("experiment", list(cases(slow=lambda e: e.lane == "long")))
def test_a_run_repeats_whatever_is_remembered_and_leaves_torchs_generator_alone(experiment):
    job = Job.create(experiment.name, experiment.smoke)
    first = finish(execution.execute(job))
    random.seed(1), np.random.seed(1), torch.manual_seed(1)  # noqa: NPY002
    state = torch.get_rng_state()
    second = finish(execution.execute(job))
    assert torch.equal(torch.get_rng_state(), state)
    repeats = [second]
    if experiment.cached and experiment.lane == "long":
        loading._loaded.clear()  # and with them the trainings and scores that they keep
        random.seed(2), np.random.seed(2), torch.manual_seed(2)  # noqa: NPY002
        repeats.append(finish(execution.execute(job)))
    for again in repeats if experiment.cached else ():  # the others measure time
        assert (first.metrics, first.tables) == (again.metrics, again.tables)


def reads_a_file(experiment):
    """A claim check reads that of another experiment, and `test_own_data.py` gives it one."""
    return experiment.input and not experiment.name.endswith(".claim")


@pytest.mark.parametrize("experiment", list(cases(reads_a_file, lambda e: e.lane == "long")))
def test_the_template_is_accepted(experiment):
    template = catalog.find(experiment.name)[0].assets / experiment.input.template
    job = Job.create(experiment.name, experiment.smoke, template)
    with closing(execution.execute(job)) as steps:
        if hub.GRANITE_MOE in job.needs.models:  # the rest only repeats its passes over the text
            result = job.result(next(report.partial for report in steps if report.partial))
        else:
            result = finish(steps)
    assert {source.kind for source in result.provenance.data} == {"user"}
    assert drawn(result)


@pytest.mark.parametrize("paper", PAPERS, ids=lambda paper: paper.id)
class TestPaper:
    def test_a_shared_name_is_one_setting(self, paper):
        for experiment in paper.experiments:
            assert experiment.settings.controls().items() <= paper.controls.items()
            assert dict(experiment.settings()).items() <= paper.defaults.items()
        assert not {*links.RESERVED, "input"} & set(paper.controls)

    def test_each_preset_changes_the_picture(self, paper):
        assert all(set(preset.values) <= set(paper.controls) for preset in paper.presets)
        jobs = [
            Job.within(paper.experiments[0], values)
            for values in [{}, *(p.values for p in paper.presets)]
        ]
        results = [finish(execution.execute(job)) for job in jobs]
        assert len({json.dumps(result.tables) for result in results}) == len(paper.presets) + 1
        assert all(map(drawn, results))

    def test_prepare_covers_every_preset_and_step_and_may_cache_them(self, paper):
        jobs = preparing.preset_jobs(paper)
        states = [state for step in paper.tour.steps for state in step.states]
        tab = next(tab for tab in tabs() if tab.paper is paper)
        following = [*tab.views, *(section.view for section in tab.sections if section.follows)]
        assert all(set(values) <= set(paper.controls) for values in states)
        assert all(
            Job.within(view.experiment, values) in jobs for view in following for values in states
        )
        assert all(
            Job.within(e, p.values) in jobs for e in paper.experiments for p in paper.presets
        )
        assert not any(job.private for job in jobs)

    def test_a_named_tabs_tour_ends_with_a_takeaway_and_a_next_tab(self, paper):
        assert paper.tour.next in {"", *catalog.PAPERS} - {paper.id}
        assert (paper.tour.takeaway and paper.tour.next) or paper.id not in catalog.GROUPS[""]

    def test_the_article_has_its_parts(self, paper):
        assert set(articles.sections(paper)) == {articles.HOW, articles.DIFFERS, articles.READING}

    def test_recorded_results_fit_the_code(self, paper):
        for experiment in paper.experiments:
            if result := recorded.read(paper, experiment.name):
                assert recorded.matching(Job.create(experiment.name, result.settings)) == result
                assert result.provenance.recorded.startswith(f"paperplay run {experiment.name}")
                assert drawn(result)
        full = recorded.read(paper, f"{paper.id}.claim")
        claim = full.claim
        assert full.settings["size"] == "full"
        estimate = intervals.Estimate(claim.effect, claim.low, claim.high, claim.n)
        assert intervals.judge(paper.claim.statement, estimate) == claim

    def test_the_record_tests_the_findings_as_they_are_registered(self, paper):
        full = recorded.read(paper, f"{paper.id}.claim")
        assert len(paper.findings) in (2, 3, 4, 5)
        for spec, found in zip(paper.findings, full.claims, strict=True):
            for name in ("id", "statement", "kind", "metric", "unit", "margin"):
                assert getattr(found, name) == getattr(spec, name)
            assert found.baseline in spec.baselines
            passed = [r["passed"] for r in full.tables["controls"] if r["finding"] == spec.id]
            estimate = intervals.Estimate(found.effect, found.low, found.high, found.n)
            outcome = decisions.decide(spec.kind, spec.margin, estimate, passed == [True, True])
            assert found.outcome == outcome
        (copied,) = (f for f in full.claims if f.statement == full.claim.statement)
        assert (copied.kind, copied.effect) == ("superiority", full.claim.effect)


@pytest.mark.parametrize("paper", catalog.papers(), ids=lambda paper: paper.id)
def test_what_is_prepared_is_what_the_page_asks_for(paper):
    """The page sends every value, so a default of 0 in place of 0.0 would make another key."""
    for job in preparing.preset_jobs(paper):
        asked = Job.create(job.experiment.name, dict(job.settings), trusted=False)
        assert cache.key(asked) == cache.key(job), job.experiment.name
