"""`prompt-bandits.claim` on a user's table of scores."""

from dataclasses import replace

from backend.core.contract.numerals import counted
from backend.core.contract.results import Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome
from backend.core.stats.scorebook import Scorebook
from backend.engines.prompt_bandits import quality, resampled_tables, score_tables
from backend.engines.prompt_bandits.findings import ON_OWN_DATA
from backend.engines.prompt_bandits.resampled_tables import SearchSetting, TableSearches
from backend.engines.prompt_bandits.spec import PromptBanditsClaimSettings

QUICK_EXAMPLES, TESTED_SHARE = 200, 0.8


def run(settings: PromptBanditsClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Choose the rival on a fifth of the examples, and search tables of the others."""
    table = score_tables.uploaded(upload, settings, settings.scores)
    count, notes = min(map(len, table.rows)), list(table.notes)
    if count < max(map(len, table.rows)):
        notes.append(f"Each prompt's first {counted(count, 'row')} are used, as one has no more.")
    split = FileSplit.of(range(count), "example", settings, QUICK_EXAMPLES, TESTED_SHARE)
    order, corner = [*split.tuning, *split.test], quality.reference_point(table.truth)
    table = replace(table, rows=[rows[order] - corner for rows in table.rows])
    among = tuned, tested = [
        SearchSetting(table, part)
        for part in (range(len(split.tuning)), range(len(split.tuning), len(order)))
    ]
    seeds = pairing.seeds(settings.seed, settings.searches)
    book, (finding,) = Scorebook(TableSearches("pareto", seeds[0], among).measures), ON_OWN_DATA
    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    pilot = resampled_tables.design(tuned, range(len(seeds)), settings.tables, among)
    rivals = dict.fromkeys(finding.baselines)
    yield from check.tune(book, rivals, pilot.items, pilot.metric, seeds=pilot.seeds)
    design = resampled_tables.design(tested, seeds, settings.tables, among)
    return (yield from check.test({finding: check.study(book, design)}))
