"""Many searches: their mean result at each budget, and the claim check."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import intervals, pairing
from backend.engines.prompt_bandits import replay, tables
from backend.engines.prompt_bandits.search import Plan
from backend.engines.prompt_bandits.spec import CLAIM_BUDGET, PAPER, Budgets, Check

BUDGETS = (2, 4, 7, 10, 15, 25)
UNIFORM = "Uniform"
VARIANTS = {
    "Rejects, means": ("rejects", "mean"),
    UNIFORM: ("uniform", "mean"),
    "Halving, means": ("halving", "mean"),
    "Halving, linear": ("halving", "linear"),
    "Halving, MLP": ("halving", "mlp"),
}


def _judged(scores: tables.Scores, each: int, threshold: float | None, seed: int) -> list[Record]:
    """One search by each variant, with so many pulls for `each` prompt."""
    rows = []
    for name, (schedule, estimator) in VARIANTS.items():
        plan = Plan(each * len(scores.prompts), schedule, estimator, threshold)
        *_, search = replay.rounds(scores, plan, seed)
        rows.append({"method": name} | replay.judge(search, scores.truth, threshold))
    return rows


def _means(runs: list[list[Record]], measure: str) -> list[Record]:
    """For each variant, the mean of every figure, and the interval of one."""
    found = []
    for rows in zip(*runs, strict=True):
        interval = intervals.student_t([row[measure] for row in rows])
        means = {key: np.mean([row[key] for row in rows]) for key in rows[0] if key != "method"}
        found.append(
            {"method": rows[0]["method"], **means, "low": interval.low, "high": interval.high}
        )
    return found


def budgets(settings: Budgets, upload: Upload | None) -> Steps[Outcome]:
    """Every variant at every budget, over many seeds."""
    scores, threshold, notes = replay.table(settings, upload)
    measure = "hypervolume" if threshold is None else "reward"
    runs: dict[int, list[list[Record]]] = {each: [] for each in BUDGETS}
    for done, seed in enumerate(pairing.seeds(settings.seed, settings.repeats), 1):
        for each, own in runs.items():
            own.append(_judged(scores, each, threshold, seed))
        if shown := done in (1, settings.repeats) or done % 10 == 0:
            curve = [{"budget": b} | row for b, own in runs.items() for row in _means(own, measure)]
            outcome = Outcome(
                metrics={"repeats": done},
                tables={"curve": curve},
                notes=notes,
                data=[scores.source],
            )
        yield Progress(
            message=f"Seed {done} of {settings.repeats}",
            fraction=done / settings.repeats,
            partial=outcome if shown else None,
        )
    return outcome


def _verdict(runs: list[list[Record]], scores: tables.Scores) -> Outcome:
    shares = {
        rows[0]["method"]: [r["hypervolume"] for r in rows] for rows in zip(*runs, strict=True)
    }
    claim, methods = pairing.compare(PAPER.claim.statement, shares)
    return Outcome(
        metrics={"effect": claim.effect, "front": len(replay.right(scores.truth, None))},
        tables={
            "methods": [
                r | {"role": "baseline" if r["method"] == UNIFORM else "paper"} for r in methods
            ],
            "scores": _means(runs, "hypervolume"),
        },
        claim=claim,
        data=[scores.source],
    )


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed sets which examples the pulls draw."""
    scores = tables.recorded("scitldr" if settings.size == "full" else "passages")
    seeds, runs = pairing.seeds(settings.seed, settings.count(quick=200, full=1000)), []
    for done, seed in enumerate(seeds):
        runs.append(_judged(scores, CLAIM_BUDGET, None, seed))
        partial = _verdict(runs, scores) if done % 25 == 4 else None
        yield Progress(message=f"Seed {done + 1}", fraction=done / len(seeds), partial=partial)
    return _verdict(runs, scores)
