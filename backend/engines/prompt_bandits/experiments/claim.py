"""`prompt-bandits.claim`: the hypervolume that the bandit finds, against uniform sampling's."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.prompt_bandits import quality, score_tables
from backend.engines.prompt_bandits.outputs import ClaimOutcome
from backend.engines.prompt_bandits.repeated_searches import (
    UNIFORM,
    VARIANTS,
    SeedRun,
    mean_rows,
    run_variants,
)
from backend.engines.prompt_bandits.score_tables import PromptScoreTable
from backend.engines.prompt_bandits.spec import CLAIM_BUDGET, PAPER, PromptBanditsClaimSettings


def _outcome(runs: list[SeedRun], table: PromptScoreTable) -> ClaimOutcome:
    shares = {name: [run[name]["hypervolume"] for run in runs] for name in VARIANTS}
    claim, methods = pairing.compare(PAPER.claim.statement, shares)
    for row in methods:
        row["role"] = "baseline" if row["method"] == UNIFORM else "paper"
    return Outcome(
        metrics={"effect": claim.effect, "front": len(quality.true_answer(table.truth, None))},
        tables={"methods": methods, "scores": mean_rows(runs)},
        claim=claim,
        data=[table.source],
    )


def run(settings: PromptBanditsClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Search for the Pareto set with each variant. A seed sets which examples the pulls draw."""
    table = score_tables.recorded("scitldr" if settings.size == "full" else "passages")
    seeds = pairing.seeds(settings.seed, settings.count(quick=200, full=1000))
    runs = []
    for done, seed in enumerate(seeds):
        runs.append(run_variants(table, CLAIM_BUDGET, None, seed))
        partial = _outcome(runs, table) if done % 25 == 4 else None
        yield Progress(message=f"Seed {done + 1}", fraction=done / len(seeds), partial=partial)
    return _outcome(runs, table)
