"""`prompt-bandits.budgets`: each variant's mean result at each budget."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.prompt_bandits import table_search
from backend.engines.prompt_bandits.outputs import BudgetsOutcome, PromptBanditsBudgetRow
from backend.engines.prompt_bandits.repeated_searches import SeedRun, mean_rows, run_variants
from backend.engines.prompt_bandits.spec import PromptBanditsBudgetsSettings

BUDGETS = (2, 4, 7, 10, 15, 25)  # pulls per prompt


def run(settings: PromptBanditsBudgetsSettings, upload: Upload | None) -> Steps[BudgetsOutcome]:
    """Search with every variant at every budget, over many seeds."""
    table, threshold, notes = table_search.load(settings, upload)
    runs: dict[int, list[SeedRun]] = {budget: [] for budget in BUDGETS}
    for done, seed in enumerate(pairing.seeds(settings.seed, settings.repeats), 1):
        for budget in BUDGETS:
            runs[budget].append(run_variants(table, budget, threshold, seed))
        shown = done in (1, settings.repeats) or done % 10 == 0
        if shown:
            curve: list[PromptBanditsBudgetRow] = [
                {"budget": budget, **row} for budget in BUDGETS for row in mean_rows(runs[budget])
            ]
            outcome: BudgetsOutcome = Outcome(
                metrics={"repeats": done}, tables={"curve": curve}, notes=notes, data=[table.source]
            )
        yield Progress(
            message=f"Seed {done} of {settings.repeats}",
            fraction=done / settings.repeats,
            partial=outcome if shown else None,
        )
    return outcome
