"""`cxr-qba.claim` on a user's coded reports."""

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted
from backend.core.contract.results import Steps
from backend.core.contract.settings import Upload
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome
from backend.core.stats.scorebook import Scorebook
from backend.engines.cxr_qba import reports
from backend.engines.cxr_qba.comparison import ExtractorComparison, mcc_on
from backend.engines.cxr_qba.findings import ON_OWN_DATA
from backend.engines.cxr_qba.spec import CxrQbaClaimSettings
from backend.engines.cxr_qba.vocabulary import CODED_FINDINGS

QUICK_REPORTS, TESTED_SHARE = 60, 0.8


def run(settings: CxrQbaClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Choose the rival on a fifth of the reports, and test on the others."""
    coded, notes = reports.uploaded(upload, settings)
    keys = [repr(report.sentences) for report in coded]
    split = FileSplit.of(keys, "report", settings, settings.items or QUICK_REPORTS, TESTED_SHARE)
    first = {key: row for row, key in reversed(list(enumerate(keys)))}
    tuned, tested = (
        [coded[row] for row in part if first[keys[row]] == row]
        for part in (split.tuning, split.test)
    )
    if not any(report.findings & set(CODED_FINDINGS) for report in tested):
        raise InputError(
            "A test takes a column findings, with the findings that each report truly has. No "
            "held-out report lists any that is scored."
        )
    if repeats := len(coded) - len(first):
        notes.append(f"Left out for repeating another: {counted(repeats, 'report')}.")
    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    (finding,), mcc = ON_OWN_DATA, mcc_on(CODED_FINDINGS)
    pilot, scorer = (ExtractorComparison(part, settings.model) for part in (tuned, tested))
    rivals, blocks = dict.fromkeys(finding.baselines), pilot.design(mcc).items
    yield from check.tune(Scorebook(pilot.agreements), rivals, blocks, mcc, seeds=[0])
    study = check.study(Scorebook(scorer.agreements), scorer.design(mcc))
    return (yield from check.test({finding: study}))
