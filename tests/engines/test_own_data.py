"""Every claim check on a user's file: the same protocol, equal tuning, and parts kept apart."""

from collections import Counter
from contextlib import closing

import pytest

import paperplay
from backend.core import catalog
from backend.core.contract.results import Result, finish
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from backend.core.stats.grid_search import FIRST_REPORTED_SEED
from backend.core.stats.scorebook import Scorebook
from tests.engines import own_files
from tests.engines.test_contract import drawn

TAKERS = [paper for paper in catalog.papers() if paper.own_findings]
FAST = ("align-sam", "compressm", "hadola", "prompt-bandits", "team-trust")
# These score another set of rows in tuning, with items that are numbered afresh.
TUNED_ON_ANOTHER_SET = ("cxr-qba", "perfit", "polyshap")


def slow_or_full(paper):
    return pytest.mark.full if paper.id == "relift" else pytest.mark.slow


def test_every_paper_with_labelled_data_takes_the_same_file_for_its_claim():
    assert {p.id for p in catalog.papers()} - {p.id for p in TAKERS} == {"diffusion-blend", "moe"}
    for paper in TAKERS:
        claim = paper.experiment("claim")
        other = next(e for e in paper.experiments if e.input == claim.input)
        assert other is not claim
        assert set(claim.settings.file_only()) <= set(other.settings.model_fields)


@pytest.mark.parametrize(
    "paper",
    [pytest.param(p, id=p.id, marks=[] if p.id in FAST else slow_or_full(p)) for p in TAKERS],
)
def test_it_tunes_equally_and_apart_and_reports_by_the_protocol(paper, tmp_path, monkeypatch):
    claim, asked, scores = paper.experiment("claim"), {True: set(), False: set()}, Scorebook.scores

    def watched(book, method, seeds, items, options):
        asked[max(seeds) < FIRST_REPORTED_SEED].update(items)
        return scores(book, method, seeds, items, options)

    def watch(progress):
        assert not progress.partial or drawn(job.result(progress.partial))

    monkeypatch.setattr(Scorebook, "scores", watched)
    few = {"items": 2 if paper.id in ("npsq", "perfit", "prompt-bandits", "cxr-qba") else 1}
    job = Job.create(claim.name, {**claim.smoke, **few}, own_files.write(paper.id, tmp_path))
    with closing(execution.execute(job)) as steps:
        result = finish(steps, watch)
    assert drawn(result)
    assert Result.from_json(result.to_json()) == result
    assert [source.kind for source in result.provenance.data] == ["user"]
    assert [f.statement for f in result.claims] == [spec.statement for spec in paper.own_findings]
    assert result.claim.statement in {f.statement for f in result.claims}
    assert len(result.tables["controls"]) == 2 * len(result.claims)
    trials = Counter(row["method"] for row in result.tables["tuning"] if row["options"])
    assert len(set(trials.values())) <= 1
    assert not asked[True] & asked[False] or paper.id in TUNED_ON_ANOTHER_SET
    # One or two seeds decide nothing, and the result says what would.
    assert {f.outcome for f in result.claims} <= {"undecided", "not testable here"}
    assert [row["finding"] for row in result.tables["needed"]] == [f.id for f in result.claims]


def test_a_small_table_is_told_how_many_rows_would_do():
    result = paperplay.run("align-sam.claim", input=own_files.classes(120), training=40)
    needed = result.tables["needed"][0]
    assert result.claims[0].outcome == "undecided"
    assert needed["held_out"] > 24
    assert f"a file of about {5 * needed['held_out']:,}"[:17] in needed["sentence"]
    assert all(row["passed"] for row in result.tables["controls"] if row["control"] == "positive")


def test_labels_with_no_signal_mostly_fail_the_positive_control():
    frame, outcomes = own_files.classes(), []
    for seed in range(4):
        shuffled = frame.assign(label=frame["label"].sample(frac=1, random_state=seed).to_numpy())
        outcomes.append(
            paperplay.run("align-sam.claim", input=shuffled, training=20).claims[0].outcome
        )
    assert outcomes.count("not testable here") >= 3
    assert set(outcomes) <= {"not testable here", "undecided"}


def test_a_setting_for_a_file_is_refused_without_one():
    with pytest.raises(paperplay.InputError, match="applies only to a file of your own"):
        Job.create("dft.claim", {"model": "distilbert/distilgpt2"})


def test_a_table_with_few_features_needs_no_estimator_and_a_wide_one_is_cut():
    with pytest.raises(paperplay.InputError, match="only 64 coalitions"):
        paperplay.run("polyshap.claim", input=own_files.regression(6))
    wide = paperplay.run("polyshap.claim", input=own_files.regression(15), model="linear", items=1)
    assert any("drew 13 of the 15 features" in note for note in wide.notes)
