"""`rappo.claim`: what distilgpt2 writes after each method, and the filter inside other losses."""

from dataclasses import replace

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import hub, language, sentiment
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.core.stats.study import Study, method_by_method, roles_in, with_findings
from backend.engines.rappo import (
    claim_pairs,
    findings,
    linear_comparison,
    lora_comparison,
    variants,
)
from backend.engines.rappo.findings import DPO, RANDOM, RAPPO, SENTIMENT, UNTRAINED
from backend.engines.rappo.linear_comparison import LinearComparison, with_noise
from backend.engines.rappo.lora_comparison import LoraComparison
from backend.engines.rappo.outputs import (
    ClaimOutcome,
    RappoEstimateRow,
    RappoLossGainRow,
    RappoNoiseRow,
    RappoSampleRow,
    RappoWritingRow,
)
from backend.engines.rappo.spec import (
    LOSSES_TUNING,
    NOISE_TUNING,
    WRITING_TUNING,
    RappoClaimSettings,
)

WRITERS = (UNTRAINED, DPO, RANDOM, RAPPO)
WRITTEN, FEATURED = 0.55, 0.7  # where these parts of the progress bar end


def run(settings: RappoClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Tune distilgpt2 seed by seed, then train the linear policy, and then test each finding."""
    full = settings.size == "full"
    pairs = claim_pairs.imdb() if full else claim_pairs.generated()
    items = pairs.reported(settings.seed)
    if settings.continued > len(items):
        raise InputError(
            f"This size has only {len(items)} held-out prompts; lower Prompts in the claim "
            "(prompts)."
        )
    writing_tuning, losses_tuning, noise_tuning = (
        tuning if full else tuning.for_other_data()
        for tuning in map(GridSearch.read, (WRITING_TUNING, LOSSES_TUNING, NOISE_TUNING))
    )

    whole, judge = (yield from language.load(hub.DISTILGPT2.name)), (yield from sentiment.load())
    writer = LoraComparison(whole, judge, pairs, lora_comparison.schedule_of(settings))
    book = Scorebook(writer.measures, cache.resuming_folder("rappo.claim", settings))
    design = pairs.design(pairing.seeds(settings.seed, settings.runs), items[: settings.continued])
    writing = Study(book, design, writing_tuning)
    yield from method_by_method(writing, roles_in(SENTIMENT, [UNTRAINED]), pairs.source)
    samples: list[RappoSampleRow] = []
    for done in range(1, settings.runs + 1):
        label, end = f"Seed {done} of {settings.runs}", WRITTEN * done / settings.runs
        comparing = _compare(writing.first_seeds(done), pairs.source)
        outcome = yield from stage(comparing, end - WRITTEN / settings.runs, end, label)
        samples = samples or (yield from stage(_samples(writing, writer), end, end, label))
        outcome.tables["samples"] = samples
        yield Progress(message=label, fraction=end, partial=outcome)

    linear = yield from stage(LinearComparison.of(pairs), WRITTEN, FEATURED)
    seeds = pairing.seeds(settings.seed, settings.linear_runs)
    design = pairs.design(seeds, items[: settings.prompts or None])
    by_loss = Study(Scorebook(linear.measures), design, losses_tuning).measuring(
        design.metric,
        {"by which answer the trained policy prefers": mean_of(linear_comparison.PREFERS)},
    )
    outcome.tables["losses"] = yield from stage(_loss_rows(by_loss), FEATURED, FEATURED)
    by_noise = replace(by_loss, tuning=noise_tuning)
    yield from stage(_add_noise_rows(outcome, by_noise), FEATURED, FEATURED)

    writing = writing.measuring(writing.design.metric, lora_comparison.OTHER_METRICS)
    if full:
        change = "against DPO, with both at the authors' β of 0.1 and at one learning rate"
        writing = replace(writing, other_pairs={change: lora_comparison.AT_AUTHORS_BETA})
    studies = {SENTIMENT: writing, findings.IN_IPO: by_loss, findings.IN_SIMPO: by_loss}
    studies[findings.SAFETY] = writing  # it is lacking, so nothing is measured
    outcome = yield from stage(with_findings(outcome, studies), FEATURED, 1)
    book.discard()
    return outcome


def _compare(study: Study, source: Source) -> Steps[ClaimOutcome]:
    """The headline's effect and how each model writes, before any control."""
    effect, rows = (yield from study.effect(SENTIMENT)), []
    for name in WRITERS:
        means = (yield from study.scores(name)).mean(1).tolist()
        rows += [_writing_row(name, *row) for row in zip(study.design.seeds, means, strict=True)]
    return Outcome(
        metrics={"effect": effect.value},
        tables={
            "methods": (yield from study.methods(SENTIMENT, [UNTRAINED])),
            "writing": rows,
            "samples": [],
            "losses": [],
            "noise": [],
            "gains": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(SENTIMENT.statement, effect),
        notes=["What the models write is not filtered."],
        data=[source],
    )


def _samples(study: Study, writer: LoraComparison) -> Steps[list[RappoSampleRow]]:
    """Some text by each of the first seed's models."""
    assert study.tuning
    rows = []
    for name in WRITERS:
        first_run = ScoreRequest(name, study.design.seeds[0], (), study.tuning.options(name))
        rows += yield from writer.samples(first_run)
    return rows


def _writing_row(name: str, seed: int, means: list[float]) -> RappoWritingRow:
    return {
        "method": name,
        "seed": seed,
        "positive": means[lora_comparison.POSITIVE],
        "log_odds": means[lora_comparison.LOG_ODDS],
        "surprisal": means[lora_comparison.SURPRISAL],
        "repeats": means[lora_comparison.REPEATS],
        "drift": means[lora_comparison.DRIFT],
        "accuracy": means[lora_comparison.MOVED],
    }


def _estimate_row(name: str, estimate: intervals.Estimate) -> RappoEstimateRow:
    return {"method": name, "value": estimate.value, "low": estimate.low, "high": estimate.high}


def _loss_rows(study: Study) -> Steps[list[RappoLossGainRow]]:
    """What each way of dropping adds to the accuracy of each loss."""
    rows: list[RappoLossGainRow] = []
    for loss, loss_name in findings.LOSS_NAMES.items():
        plain = yield from study.scores(loss_name)
        for name, method in linear_comparison.BY_LOSS[loss].items():
            scores = yield from study.scores(name)
            rows.append(
                {
                    **_estimate_row(name, study.design.difference(scores, plain)),
                    "loss": loss_name,
                    "q": method.q,
                    "random": method.dropping == RANDOM,
                    "accuracy": study.design.value(scores),
                }
            )
    return rows


def _add_noise_rows(outcome: ClaimOutcome, study: Study) -> Steps[None]:
    """Add each method's accuracy at each share of flipped labels, and RAPPO's lead over DPO."""
    accuracies: list[RappoNoiseRow] = outcome.tables["noise"]
    gains: list[RappoNoiseRow] = outcome.tables["gains"]
    for noise in linear_comparison.NOISES:
        scores = {}
        for name in variants.METHODS:
            scores[name] = yield from study.scores(with_noise(name, noise))
            accuracy = _estimate_row(name, study.design.estimate(scores[name]))
            accuracies.append({**accuracy, "role": "", "noise": noise})
        gain = _estimate_row(RAPPO, study.design.difference(scores[RAPPO], scores[DPO]))
        gains.append({**gain, "role": "paper", "noise": noise})
    outcome.metrics["dpo"] = next(row["value"] for row in accuracies if row["method"] == DPO)
    outcome.metrics["noisy_effect"] = gains[-1]["value"]
