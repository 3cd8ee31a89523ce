"""`perfit.claim`: the registered findings, user by user."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design, Scores, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, with_findings
from backend.engines.perfit import baselines, data, findings, geometry, personal_accuracy, spec
from backend.engines.perfit.comparison import shift_metrics
from backend.engines.perfit.data import PersonalisationTask
from backend.engines.perfit.findings import AS_GOOD_AS_LORA, COLLECTIVE, LORA, LOW_RANK, PERFIT
from backend.engines.perfit.outputs import (
    ClaimOutcome,
    PerfitAgainstLoraRow,
    PerfitClaimMetrics,
    PerfitHeldOutRow,
    PerfitScoreRow,
    PerfitUserRow,
)
from backend.engines.perfit.personal_accuracy import ACCURACY, WEIGHTS, PersonalAccuracy
from backend.engines.perfit.shift_rank import CONTEXTS, HIGHEST_RANK, LAYER, ShiftRank, share
from backend.engines.perfit.spec import MethodName, PerfitClaimSettings, PerfitTrainSettings

# The methods in the order of their training, each with its role and its rough share of the work.
METHODS: dict[MethodName, tuple[Role, int]] = {
    findings.COMMONEST: ("baseline", 0),
    findings.UNTRAINED: ("reference", 1),
    COLLECTIVE: ("baseline", 4),
    PERFIT: ("paper", 2),
    findings.COUNTED: ("baseline", 0),
    findings.PERSONAL: ("reference", 2),
    findings.RANK_1: ("paper", 2),
    findings.RANK_16: ("paper", 2),
    findings.SHARED_LORA: ("reference", 9),
    LORA: ("baseline", 16),
    findings.RETRIEVAL: ("reference", 6),
}
TRAINED, SHIFTED = 0.8, 0.92  # where these parts of the progress bar end
MIXED = 0.8  # a history is mixed if its commonest label has under this share of it


def run(settings: PerfitClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train and test the methods in turn, measure the shifts, and then test each finding."""
    full = settings.size == "full"
    if full:
        if settings.people > spec.REPORTED_WRITERS:
            raise InputError(
                f"Only {spec.REPORTED_WRITERS} writers are held out; lower Items (items)."
            )
        datasets.path(spec.NEWS)  # report missing data before the model is downloaded
    scorer = yield from language.load(hub.DISTILGPT2.name)
    (seed,) = pairing.seeds(settings.seed, 1)
    task = _task(scorer, settings, seed)
    tuning = _tuning() if full else _tuning().for_other_data()
    contexts = baselines.RetrievedContexts(scorer, task.labels)
    accuracy = PersonalAccuracy(scorer, task, settings.length, contexts, tuning)
    book = Scorebook(accuracy.measures, cache.resuming_folder("perfit.claim", settings), 1)
    design = personal_accuracy.on_users(seed, task.numbered)
    study = Study(book, design, tuning, _alternatives(design, task))

    names = [name for name in METHODS if full or name not in AS_GOOD_AS_LORA.variants]
    total, end = sum(METHODS[name][1] for name in names), 0.0
    scores: dict[MethodName, Scores] = {}
    for name in names:
        start, end = end, end + TRAINED * METHODS[name][1] / total
        for done in range(1, len(task.users) + 1):
            at = start + (end - start) * (done - 1) / len(task.users)
            scores[name] = yield from stage(study.first_items(done).scores(name), at, at)
        outcome = _compare(scores, design, task)
        yield Progress(message=name, fraction=end, partial=outcome)

    rank = ShiftRank(scorer, task, contexts)
    shifts = yield from stage(rank.shifts(seed), TRAINED, SHIFTED)
    own, random_text, _ = shifts[:, :, LAYER - 1]
    sizes, plane, spectrum = geometry.describe(list(design.groups), own, random_text, centred=False)
    outcome.metrics.update(shift_metrics(sizes))  # type: ignore[typeddict-item]
    outcome.tables["shifts"], outcome.tables["spectrum"] = plane, spectrum
    low_rank = _low_rank(Study(Scorebook(rank.measures), design))
    outcome.tables["held_out"] = yield from _held_out(low_rank)
    studies = {
        one if full else replace(one, variants=()): low_rank if one is LOW_RANK else study
        for one in findings.FINDINGS
    }
    outcome = yield from stage(with_findings(outcome, studies), SHIFTED, 1)
    book.discard()
    return outcome


def _task(scorer: language.Scorer, settings: PerfitClaimSettings, seed: int) -> PersonalisationTask:
    if settings.size == "full":
        return data.news(scorer, settings.people, spec.NEWS_HISTORY, spec.NEWS_TESTS)
    # A training of only a step or two is a trial of the code, and needs few items.
    history = min(PerfitTrainSettings().history, 8 * settings.length)
    tested = min(data.TESTS_PER_USER, 2 * settings.length)
    return data.simulated(scorer, settings.people, history, seed, tested)


def _tuning() -> GridSearch:
    """The trials of the shared stages, and those of the personal stages on top of the best."""
    shared, personal = map(GridSearch.read, (spec.SHARED_TUNING, spec.PERSONAL_TUNING))
    return shared.model_copy(update={"trials": shared.trials + personal.trials})


def _alternatives(design: Design, task: PersonalisationTask) -> dict[str, Design]:
    """Other measures, and the users on whom methods can differ most."""
    alternatives = {
        "in macro F1 for each user": replace(design, metric=mean_of(personal_accuracy.MACRO_F1)),
        "when each test item counts the same": replace(
            design, metric=personal_accuracy.pooled_accuracy
        ),
    }
    mixed = {
        number: user
        for number, user in task.numbered.items()
        if max(Counter(item.label for item in user.history).values()) < MIXED * len(user.history)
    }
    if mixed:
        change = f"on the {len(mixed)} users whose commonest label is under 80% of their history"
        alternatives[change] = personal_accuracy.on_users(design.seeds[0], mixed)
    return alternatives


def _low_rank(study: Study) -> Study:
    return study.measuring(
        share(),
        {
            "in one direction": share(rank=1),
            f"in {HIGHEST_RANK} directions": share(rank=HIGHEST_RANK),
            "with the collective shift left in": share(centred=False),
            "after layer 1": share(layer=1),
            "after layer 5": share(layer=5),
        },
    )


def _held_out(study: Study) -> Steps[list[PerfitHeldOutRow]]:
    """Each context's mean share at each rank that so many users allow."""
    rows = []
    for context in CONTEXTS:
        scores = yield from study.scores(context)
        for rank in range(1, min(HIGHEST_RANK, len(study.design.items) - 2) + 1):
            value = study.measuring(share(rank)).design.value(scores)
            rows.append(PerfitHeldOutRow(context=context, rank=rank, share=value))
    return rows


def _compare(
    scores: Mapping[MethodName, Scores], design: Design, task: PersonalisationTask
) -> ClaimOutcome:
    """The accuracies and effects of the methods that are trained so far, before any control."""
    metrics: PerfitClaimMetrics = {}
    users: list[PerfitUserRow] = [{"user": user.name} for user in task.users]
    methods, means, against_lora, claim = [], [], [], None
    for name, found in scores.items():
        mean, weights = design.estimate(found), int(found[0, 0, WEIGHTS])
        means.append(PerfitScoreRow(method=name, accuracy=mean.value, weights=weights))
        if name not in AS_GOOD_AS_LORA.variants:
            methods.append(intervals.method_row(name, METHODS[name][0], mean))
        if name in spec.ACCURACY_METRICS:
            metrics[spec.ACCURACY_METRICS[name]] = mean.value
        for row, accuracy in zip(users, found[0, :, ACCURACY].tolist(), strict=True):
            row[name] = accuracy
        if LORA in scores and weights:
            lead = design.difference(found, scores[LORA])
            against_lora.append(
                PerfitAgainstLoraRow(
                    method=name, weights=weights, effect=lead.value, low=lead.low, high=lead.high
                )
            )
    if PERFIT in scores:
        effect = design.difference(scores[PERFIT], scores[COLLECTIVE])
        claim = intervals.judge(findings.PERSONAL_STAGE.statement, effect)
        metrics["effect"] = effect.value
    return Outcome(
        metrics=metrics,
        tables={
            "methods": sorted(methods, key=lambda row: -row["value"]),
            "scores": means,
            "users": users,
            "against_lora": against_lora,
            "held_out": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=claim,
        notes=task.notes,
        data=[task.source],
    )
