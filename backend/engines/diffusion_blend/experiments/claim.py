"""`diffusion-blend.claim`: the registered findings, on the prompted model."""

from dataclasses import replace

from backend.core.contract.numerals import percent
from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design, Metric
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.core.stats.study import Study, seed_by_seed, with_findings
from backend.engines.diffusion_blend import curve, findings
from backend.engines.diffusion_blend.findings import (
    AGAINST_RIVALS,
    BASE,
    KLA,
    LS,
    MPA,
    RIVALS,
    ROLES,
    TUNED,
)
from backend.engines.diffusion_blend.model_set import NOISE, png
from backend.engines.diffusion_blend.outputs import ClaimOutcome, DiffusionMixRow
from backend.engines.diffusion_blend.prompted import model, rivals
from backend.engines.diffusion_blend.prompted.rivals import AtEqualDrift, weighted_reward
from backend.engines.diffusion_blend.settings import DiffusionClaimSettings

BATCH = 32
COMPARED = 0.85  # where the comparison ends, as a share of the prompted model's part of the work


def run(settings: DiffusionClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Test the findings, and then draw the CIFAR model's curve if that is wanted."""
    share = 1 - settings.cifar_seconds / settings.needs(None).seconds
    outcome = yield from _findings(settings, share)
    if not settings.with_cifar:
        return outcome
    yield Progress(message="The findings are tested", fraction=share, partial=outcome)
    outcome.tables["curve"] = yield from stage(curve.trace(settings), share, 1)
    return replace(outcome, data=[*outcome.data, NOISE])


def _study(settings: DiffusionClaimSettings, scorer: AtEqualDrift, name: str) -> Study:
    """The adapters' seeds are those that ship. The setting `seed` draws other prompts and noise."""
    seeds, items = (
        pairing.seeds(0, settings.tunings),
        pairing.seeds(settings.seed, settings.pictures),
    )
    folder = cache.resuming_folder("diffusion-blend.claim", settings)
    design = Design(seeds=seeds, items=items, metric=weighted_reward(scorer.aims))
    return Study(
        Scorebook(scorer.score, folder and folder.with_suffix(f".{name}"), BATCH),
        design,
        GridSearch.read(findings.TUNING),
    )


def _findings(settings: DiffusionClaimSettings, end: float) -> Steps[ClaimOutcome]:
    full = settings.size == "full"
    aims, half = rivals.MIXES if full else rivals.MIXES[1:2], [rivals.HALF_STRENGTH]
    matching = 48 if full else min(settings.pictures, 4)
    mixing, weakening = (AtEqualDrift(one, settings.steps, matching) for one in (aims, half))
    mixes, gentle = _study(settings, mixing, "mixes"), _study(settings, weakening, "strength")
    outcome = yield from seed_by_seed(mixes, _compare, 0, end * COMPARED, "Tuning seed")

    rest = _complete(outcome, (mixes, mixing), (gentle, weakening))
    outcome = yield from stage(rest, end * COMPARED, end)
    mixes.book.discard()
    gentle.book.discard()
    return outcome


def _compare(study: Study) -> Steps[ClaimOutcome]:
    """The headline's effect and every method's reward, before any control."""
    effect = yield from study.effect(AGAINST_RIVALS)
    methods = yield from study.methods(AGAINST_RIVALS, (LS, TUNED, BASE))
    for row in methods:
        row["role"] = ROLES.get(row["method"], "baseline")
    return Outcome(
        metrics={"effect": effect.value},
        tables={
            "methods": methods,
            "mixes": [],
            "curve": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(AGAINST_RIVALS.statement, effect),
        data=[model.SOURCE],
    )


def _complete(
    outcome: ClaimOutcome, mixed: tuple[Study, AtEqualDrift], weakened: tuple[Study, AtEqualDrift]
) -> Steps[ClaimOutcome]:
    """Add each method's figures at each aim, the shares of retraining's gain, and the findings."""
    (mixes, mixing), (gentle, weakening) = mixed, weakened
    for name in (MPA, LS, *RIVALS, TUNED, BASE):
        outcome.tables["mixes"] += yield from _rows(mixes, mixing, name)
    for name in (KLA, TUNED):
        outcome.tables["mixes"] += yield from _rows(gentle, weakening, name)
    outcome.metrics["mpa_recovered"] = yield from _recovered(mixes, MPA)
    outcome.metrics["ls_recovered"] = yield from _recovered(mixes, LS)
    outcome.metrics["kla_recovered"] = yield from _recovered(gentle, KLA)

    aims, half = mixing.aims, weakening.aims

    def views(less_drift: bool) -> dict[str, Metric]:
        other = "by reward alone" if less_drift else "with α times the drift taken off"
        each = {
            f"at {percent(aim[0])} warm alone": weighted_reward(aims, less_drift, aim)
            for aim in aims
            if aims[1:]
        }
        return {other: weighted_reward(aims, not less_drift)} | each

    by_reward = mixes.measuring(weighted_reward(aims), views(False))
    studies = {
        AGAINST_RIVALS: by_reward,
        findings.NEW_WEIGHTS: mixes.measuring(weighted_reward(aims, True), views(True)),
        findings.NEW_STRENGTH: gentle.measuring(
            weighted_reward(half, True), {"by reward alone": weighted_reward(half)}
        ),
        findings.ONE_CALL: by_reward,
    }
    return (yield from with_findings(outcome, studies))


def _recovered(study: Study, name: str) -> Steps[float]:
    """A blend's gain in reward over the base model, as a share of retraining's."""
    blend = yield from study.effect(AGAINST_RIVALS, (name, BASE))
    retrained = yield from study.effect(AGAINST_RIVALS, (TUNED, BASE))
    return blend.value / retrained.value


def _rows(study: Study, scorer: AtEqualDrift, name: str) -> Steps[list[DiffusionMixRow]]:
    assert study.tuning
    means = rivals.measures((yield from study.scores(name))).mean((0, 1)).tolist()
    seed, item = study.design.seeds[0], study.design.items[0]
    example = ScoreRequest(name, seed, (item,), study.tuning.options(name))
    return [
        DiffusionMixRow(
            method=name,
            role=ROLES.get(name, "baseline"),
            weight=float(aim[0]),
            strength=float(aim[1]),
            reward=aim[0] * warm + (1 - aim[0]) * night,
            warm=warm,
            night=night,
            drift=drift,
            calls=calls,
            png=png(scorer.draw(example, aim).pictures[0]),
        )
        for aim, (warm, night, drift, calls) in zip(scorer.aims, means, strict=True)
    ]
