"""Searching a table of scores, in which a pull draws one of a prompt's rows."""

from collections.abc import Iterator

from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.prompt_bandits import score_tables
from backend.engines.prompt_bandits.method import EliminationSearch
from backend.engines.prompt_bandits.score_tables import PromptScoreTable
from backend.engines.prompt_bandits.spec import PromptBanditsTableSettings
from backend.engines.prompt_bandits.variants import SearchPlan


def load(
    settings: PromptBanditsTableSettings, upload: Upload | None
) -> tuple[PromptScoreTable, float | None, list[str]]:
    """Return the table, the threshold in its units if the goal has one, and notes."""
    if upload:
        table = score_tables.uploaded(upload, settings, settings.scores)
    else:
        table = score_tables.recorded(settings.table)
    if settings.goal == "pareto":
        return table, None, table.notes
    low, high = table.truth[:, 1].min(), table.truth[:, 1].max()
    if low >= 0 and high <= 1:
        return table, settings.threshold, table.notes
    note = (
        "The second score is not within 0 to 1, so “Constraint threshold τ” is a share of the "
        "way up its range."
    )
    return table, float(low + settings.threshold * (high - low)), [*table.notes, note]


def rounds(table: PromptScoreTable, plan: SearchPlan, seed: int) -> Iterator[EliminationSearch]:
    """Run one search, and yield that same object after each of its rounds."""
    search = plan.start(table.features, seed)
    rng = pairing.stream(seed, "pulls")
    for _ in search.rounds(lambda arms: table.pull(arms, rng)):
        yield search


def finished(table: PromptScoreTable, plan: SearchPlan, seed: int) -> EliminationSearch:
    """Run one search to its end."""
    *_, search = rounds(table, plan, seed)
    return search
