"""`emg.claim`: the registered findings, with EMBridge's ablations and the tab's models."""

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Source, Steps, stage
from backend.core.contract.rows import MethodRow
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, method_by_method, roles_in, seed_by_seed, with_findings
from backend.engines.emg import comparison, findings, simulator, sources
from backend.engines.emg.findings import CPEP, EMBRIDGE, UNSEEN
from backend.engines.emg.outputs import ClaimOutcome, EmgScoreRow
from backend.engines.emg.spec import FOLDS, REPORTED_PEOPLE, TUNING, EmgClaimSettings

SPARE_SEEDS = 8  # which bring a full run's 12 to the negative control's 20
COMPARED, CONTEXT = 0.45, 0.75  # where these parts of the progress bar end


def run(settings: EmgClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train and score the methods seed by seed, and then test each finding."""
    full, count = settings.size == "full", settings.seeds
    if full and settings.people > len(REPORTED_PEOPLE):
        raise InputError(f"Only {len(REPORTED_PEOPLE)} people are held out; lower Items (items).")
    seeds = pairing.seeds(settings.seed, count + SPARE_SEEDS if full else count)
    people = (
        REPORTED_PEOPLE[: settings.people]
        if full
        else pairing.seeds(settings.seed, settings.people)  # a simulated forearm is a seed
    )
    design = comparison.on_people(seeds[:count], people, seeds[count:])
    folder = cache.resuming_folder("emg.claim", settings)
    book = Scorebook(comparison.AcrossPeople(full, settings.steps).accuracies, folder)
    among_all = {"when all 12 gestures are candidates": mean_of(comparison.UNSEEN_AMONG_ALL)}
    unseen = Study(book, design, GridSearch.read(TUNING)).measuring(design.metric, among_all)
    seen = unseen.measuring(mean_of(comparison.SEEN))
    source = sources.NINAPRO if full else simulator.SOURCE

    yield from method_by_method(unseen, roles_in(UNSEEN, findings.RIDGES), source)
    outcome = yield from seed_by_seed(unseen, lambda s: _compare(s, source), 0, COMPARED)

    # What is not judged gets one seed for each fold, or in a quick run one in all.
    briefly = unseen.first_seeds(len(FOLDS) if full else 1)
    outcome.tables["ablations"] = yield from stage(_ablations(briefly), COMPARED, CONTEXT)
    for name in (*comparison.ADAPTED, comparison.OWN_RIDGE, comparison.LDA) if full else ():
        row = yield from stage(_score_row(briefly, name), CONTEXT, CONTEXT)
        outcome.tables["scores"].append(row)
    studies = {UNSEEN: unseen, findings.SEEN: seen, findings.AGAINST_REGRESSION: unseen}
    outcome = yield from stage(with_findings(outcome, studies), CONTEXT, 1)
    book.discard()
    return outcome


def _compare(study: Study, source: Source) -> Steps[ClaimOutcome]:
    """The headline's effect and every method's accuracies, before any control."""
    effect, scores = (yield from study.effect(UNSEEN)), []
    for name in (EMBRIDGE, CPEP, *findings.RIDGES):
        scores.append((yield from _score_row(study, name)))
    return Outcome(
        metrics={"effect": effect.value},
        tables={
            "methods": (yield from study.methods(UNSEEN, findings.RIDGES)),
            "ablations": [],
            "scores": scores,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(UNSEEN.statement, effect),
        data=[source],
    )


def _score_row(study: Study, name: str) -> Steps[EmgScoreRow]:
    seen, unseen, among_all = (yield from study.scores(name)).mean((0, 1)).tolist()
    return EmgScoreRow(method=name, seen=seen, unseen=unseen, unseen_among_all=among_all)


def _ablations(study: Study) -> Steps[list[MethodRow]]:
    """EMBridge minus each of its ablations, which train at EMBridge's learning rate."""
    assert study.tuning
    whole, design, rows = (yield from study.scores(EMBRIDGE)), study.design, []
    options = study.tuning.options(EMBRIDGE)
    for name in comparison.ABLATIONS:
        ablated = yield from study.book.scores(name, design.seeds, design.items, options)
        rows.append(intervals.method_row(name, "baseline", design.difference(whole, ablated)))
    return rows
