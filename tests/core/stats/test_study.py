from dataclasses import replace

import numpy as np
import pytest

from backend.core.contract.results import Source, finish
from backend.core.stats import false_alarms, grid_search
from backend.core.stats.design import Design, log_mean_of, mean_of
from backend.core.stats.grid_search import GridSearch, GridTrial
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, method_by_method, roles_in
from tests.core.stats.simulated import finding, scorer

MEANS = {"new": 0.65, "old": 0.5, "older": 0.3, "untrained": 0}
DESIGN = Design(seeds=range(1000, 1010), spare_seeds=range(1010, 1020), items=range(20))
PILOT = Design(seeds=range(3), items=range(100, 120))


@pytest.fixture(autouse=True)
def _fewer_splits(monkeypatch):
    monkeypatch.setattr(false_alarms, "SPLITS", 100)


def report_of(spec, means=MEANS, design=DESIGN, noise=0.05):
    return finish(Study(Scorebook(scorer(means, noise)), design).test(spec))


def tuning_of(grids, means=MEANS, design=PILOT):
    return finish(grid_search.search(Scorebook(scorer(means)), grids, design))


def test_a_known_effect_is_found_with_its_controls_and_sensitivity():
    report = report_of(finding())
    found = report.finding
    assert (found.outcome, found.baseline, found.n) == ("supported", "old", 10)
    assert 0.1 < found.low < 0.15 < found.high < 0.2
    assert [row["passed"] for row in report.controls] == [True, True]
    assert report.controls[1]["compares"].startswith("20 runs")
    outcomes = {row["change"]: row["outcome"] for row in report.sensitivity}
    assert outcomes.pop("at twice the margin") == "too small to matter"
    assert set(outcomes.values()) == {"supported"}
    assert len(outcomes) == 1 + 10


def test_a_positive_effect_favours_the_paper_whichever_way_the_metric_runs():
    spec = finding(lower_is_better=True, control=("untrained", "old"))
    found = report_of(spec).finding
    assert (found.outcome, found.effect) == ("contradicted", pytest.approx(-0.15, abs=0.02))


def test_a_setup_that_cannot_see_a_known_effect_gives_no_outcome():
    report = report_of(finding(), MEANS | {"untrained": 0.6})
    assert [row["passed"] for row in report.controls] == [False, True]
    assert {report.finding.outcome, *(r["outcome"] for r in report.sensitivity)} == {
        "not testable here"
    }


def test_the_negative_control_catches_an_interval_that_leaves_out_the_seeds():
    class ItemsOnly(Design):
        def _interval(self, by_seed, without=None):
            return super()._interval(lambda weights: by_seed(weights).mean(1, keepdims=True))

    rng = np.random.default_rng(0)
    runs = rng.normal(size=(20, 1)) + 0.1 * rng.normal(size=(20, 20))
    assert finish(false_alarms.in_split_runs(DESIGN, runs)) <= 0.05
    assert finish(false_alarms.in_split_runs(ItemsOnly(seeds=[0], items=range(20)), runs)) > 0.3


def test_what_is_lacking_is_not_run():
    report = report_of(finding(lacking="It needs people."), means={})
    found = report.finding
    assert found.outcome == "not testable here"
    assert (found.effect, found.low, found.high, found.n, report.controls) == (*[None] * 4, [])


def test_without_seeds_scores_are_swapped_and_each_person_is_left_out():
    people = [f"person {item // 5}" for item in range(60)]
    design = Design(seeds=[1000], items=range(60), groups=people)
    report = report_of(finding(), design=design)
    assert (report.finding.outcome, report.finding.n) == ("supported", 12)
    assert "swapped" in report.controls[1]["compares"]
    study = Study(Scorebook(scorer(MEANS)), design)
    gains = (finish(study.scores("new")) - finish(study.scores("old")))[0]
    effects = {row["change"]: row["effect"] for row in report.sensitivity}
    for person in set(people):
        rest = gains[np.array(people) != person]
        assert effects[f"without {person}"] == pytest.approx(rest.mean())


@pytest.mark.parametrize(
    ("old", "untrained", "outcome"),
    [(1, 0, "supported"), (1 + 1e-8, 0, "contradicted"), (1, 1, "not testable here")],
)
def test_an_identity_needs_a_broken_case_to_show(old, untrained, outcome):
    means = {"new": 1, "old": old, "untrained": untrained}
    assert (
        report_of(finding(kind="identity", margin=1e-9), means, noise=0).finding.outcome == outcome
    )


def test_an_identity_fails_its_control_if_a_method_differs_from_itself():
    def unsteady(request):
        yield from ()
        return rng.random(len(request.items))

    rng = np.random.default_rng(0)
    report = finish(Study(Scorebook(unsteady), DESIGN).test(finding(kind="identity", margin=1e-9)))
    assert [row["passed"] for row in report.controls] == [True, False]


def test_an_undefined_score_is_never_judged():
    with pytest.raises(ValueError, match="not a finite number"):
        report_of(finding(), MEANS | {"new": np.nan})


def test_the_rival_and_its_options_come_from_tuning_and_not_from_the_report(tmp_path):
    grids = {"new": {"rate": (1, 2, 3)}, "old": {}, "older": {"size": (0, 2, 5)}}
    tuning_of(grids, MEANS | {"older": 0.6}).write(tmp_path / "tuning.json")
    tuning, asked = GridSearch.read(tmp_path / "tuning.json"), []
    study = Study(Scorebook(scorer(MEANS, asked=asked)), DESIGN, tuning)
    report = finish(study.test(finding(baselines=("old", "older"))))
    assert report.finding.baseline == "older"
    assert {str(r.options) for r in asked if r.method == "older"} == {"{'size': 2}"}
    assert "against “old”" in [row["change"] for row in report.sensitivity]
    assert [row["options"] for row in tuning.rows() if row["chosen"]] == ["rate 2", "", "size 2"]


def test_unfair_tuning_is_refused():
    book, tuning = Scorebook(scorer(MEANS)), tuning_of({"new": {"rate": (1, 2, 3)}})
    with pytest.raises(ValueError, match="same number of trials"):
        tuning_of({"new": {"rate": (1, 2, 3)}, "old": {"rate": (1, 2)}})
    with pytest.raises(ValueError, match="seeds below 1,000"):
        tuning_of({"new": {}}, design=DESIGN)
    with pytest.raises(ValueError, match=r"Widen the grid.*rate of new"):
        Study(book, DESIGN, tuning_of({"new": {"rate": (2, 3, 4)}}))
    with pytest.raises(ValueError, match="an item that was used"):
        Study(book, replace(DESIGN, items=range(101)), tuning)
    with pytest.raises(ValueError, match="a seed that was used"):
        Study(book, replace(DESIGN, spare_seeds=[2]), tuning)
    with pytest.raises(ValueError, match="Only a tuning"):
        report_of(finding(baselines=("old", "older")))


def test_an_interrupted_check_resumes_to_the_same_report(tmp_path):
    asked, folder = [], tmp_path / "unfinished"

    def failing(request):
        if len(asked) == 15:
            raise KeyboardInterrupt
        return scorer(MEANS, asked=asked)(request)

    with pytest.raises(KeyboardInterrupt):
        finish(Study(Scorebook(failing, folder), DESIGN).test(finding()))
    next(folder.iterdir()).write_text('{"scores_format": 1, "sco')
    book = Scorebook(scorer(MEANS, asked=asked), folder)
    assert finish(Study(book, DESIGN).test(finding())) == report_of(finding())
    assert len(asked) == 20 + 10 + 10 + 1  # the damaged one is scored twice
    book.discard()
    assert not folder.exists()


def test_the_negative_control_counts_as_a_plain_loop_over_its_splits_does():
    class Eager(Design):
        def _interval(self, by_seed, without=None):
            found = super()._interval(by_seed, without)
            return replace(found, low=found.value - 0.1 * (found.value - found.low))

    design, rng = Eager(seeds=[0], items=range(12)), np.random.default_rng(0)
    runs = np.random.default_rng(1).normal(size=(4, 12))
    splits = (rng.permutation(runs) for _ in range(false_alarms.SPLITS))
    expected = np.mean([design.difference(one[:2], one[2:]).low > 0 for one in splits])
    assert 0.1 < expected == finish(false_alarms.in_split_runs(design, runs))


def two_measures(request):
    """The first measure is the simulated score, and the second is twice that."""
    scores = np.asarray((yield from scorer(MEANS)(request)))
    return np.column_stack([scores, 2 * scores])


def test_variants_and_other_designs_join_the_sensitivity_table():
    design = Design(seeds=[1000], items=range(60), metric=mean_of(0))
    doubled = replace(design, metric=mean_of(1))
    study = Study(Scorebook(two_measures), design, alternatives={"when doubled": doubled})
    report = finish(study.test(finding(variants=("older",))))
    rows = {row["change"]: row for row in report.sensitivity}
    assert rows["when doubled"]["effect"] == pytest.approx(2 * report.finding.effect)
    assert (rows["with “older”"]["outcome"], report.finding.outcome) == (
        "contradicted",
        "supported",
    )
    logs = replace(design, metric=log_mean_of(0, 1))
    scores = finish(study.scores("new"))
    assert logs.value(scores) == pytest.approx(np.log(scores[..., 0].mean()) + np.log(2) / 2)


def test_another_pair_of_methods_joins_the_sensitivity_table():
    design = Design(seeds=[1000], items=range(60), metric=mean_of(0))
    study = Study(Scorebook(two_measures), design, other_pairs={"swapped": ("old", "new")})
    report = finish(study.test(finding()))
    (row,) = (row for row in report.sensitivity if row["change"] == "swapped")
    assert row["effect"] == pytest.approx(-report.finding.effect)


def test_a_control_may_have_a_metric_of_its_own_in_which_higher_is_better():
    design = Design(seeds=[1000], items=range(60), metric=mean_of(0))
    study = Study(
        Scorebook(two_measures), design, control_design=replace(design, metric=mean_of(1))
    )
    spec = finding(lower_is_better=True, control=("old", "untrained"), control_metric="the double")
    positive = finish(study.test(spec)).controls[0]
    assert (positive["passed"], positive["value"]) == (True, pytest.approx(1, abs=0.06))
    assert positive["compares"].endswith("in the double")


def test_batches_are_asked_for_once_and_outlive_an_interruption(tmp_path):
    asked = []

    def squares(request):
        yield from ()
        asked.append(request.items)
        return [item**2 for item in request.items]

    finish(Scorebook(squares, tmp_path, batch_size=2).scores("new", [0], range(4), {}))
    resumed = finish(Scorebook(squares, tmp_path, batch_size=2).scores("new", [0], range(5), {}))
    assert (resumed.tolist(), asked) == ([[0, 1, 4, 9, 16]], [(0, 1), (2, 3), (4,)])


def test_a_switch_has_no_edge_to_widen():
    assert tuning_of({"new": {"rate": (0, 1)}}).edges() == []
    assert tuning_of({"new": {"rate": (1, 2)}}).edges() == ["rate of new"]


def test_a_grid_cannot_be_widened_below_0():
    def edges(values):
        trials = [GridTrial(method="new", options={"temperature": t}, value=-t) for t in values]
        return GridSearch(seeds=[0], items=[0], lower_is_better=False, trials=trials).edges()

    assert (edges([0, 0.5, 1]), edges([0.25, 0.5, 1])) == ([], ["temperature of new"])


def test_each_method_is_shown_before_the_next_is_scored_and_is_not_scored_again():
    asked, shown = [], []

    def counting(request):
        asked.append(request.method)
        return scorer(MEANS)(request)

    def watch(progress):
        if progress.partial:
            shown.append((progress.partial.tables["methods"], list(asked)))

    study, source = Study(Scorebook(counting), DESIGN), Source(name="Noise", kind="simulated")
    finish(method_by_method(study, roles_in(finding(), ["untrained"]), source), watch)
    rows = finish(study.first_seeds(1).methods(finding(), ["untrained"]))
    assert asked == ["new", "old", "untrained"]
    assert shown == [(rows[:count], asked[:count]) for count in (1, 2, 3)]
