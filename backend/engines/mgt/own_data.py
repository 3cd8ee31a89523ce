"""`mgt.claim` on a user's labelled texts."""

from dataclasses import replace

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Steps, stage
from backend.core.contract.settings import Upload
from backend.core.stats.own_data import TUNED, OwnDataCheck, OwnDataOutcome
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook
from backend.engines.mgt import comparison, corpus
from backend.engines.mgt.corpus import ScoredCorpus
from backend.engines.mgt.findings import ON_OWN_DATA
from backend.engines.mgt.labelled import read_labelled
from backend.engines.mgt.settings import DIRECT, MIN_TOKENS, MgtClaimSettings

QUICK_TEXTS = 60  # in each half
FEWEST = 3  # of each author's groups, in each half


def _check_both_authors(half: ScoredCorpus) -> None:
    human, machine = (len({t.group for t, _ in half if t.machine == kind}) for kind in (0, 1))
    if min(human, machine) < FEWEST:
        raise InputError(
            f"A test takes {2 * FEWEST} different texts by people and {2 * FEWEST} by machines, of "
            f"{MIN_TOKENS} tokens or more. One half of the file has {human} and {machine}."
        )


def run(settings: MgtClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Fit the calibration to one half of the texts, and judge it on the other."""
    texts, notes = read_labelled(settings, upload)
    most = QUICK_TEXTS if settings.size == "quick" else None
    # Each half counts as a generator of its own, so that no fit leaves any of its texts out.
    halves = [
        [replace(text, generator=name) for text in corpus.shuffled(half, settings.seed)[:most]]
        for name, half in zip(
            ("fitted", "tested"), corpus.split_in_half(texts, settings.seed), strict=True
        )
    ]
    chosen = [text for half in halves for text in half]
    scored = dict((yield from stage(comparison.read(chosen, settings.scorer, False), 0, TUNED)))
    fitted, tested = ([(t, scored[t]) for t in half if t in scored] for half in halves)
    _check_both_authors(fitted)
    _check_both_authors(tested)
    if short := len(chosen) - len(scored):
        notes.append(f"Left out for being too short: {counted(short, 'text')}.")
    notes.append(
        f"Of the file's {counted(len(texts), 'text')}, the fit uses {number(len(fitted))}, and the "
        f"test {counted(len(tested), 'other')}."
    )
    sample = HeldOutSample("text", len(tested), 0.5, len(texts))
    check = OwnDataCheck(settings, upload.source, sample, notes)
    scorer = comparison.LeftOutGenerators(fitted, tested, [])
    first = {text.group: text.item for text, _ in reversed(tested)}
    groups = [f"the group of text {first[text.group] + 1}" for text, _ in tested]
    design = check.design(range(len(tested)), groups, scorer.auroc())
    alone = {f"with {DIRECT[name]} alone": scorer.auroc([name]) for name in comparison.TESTED}
    study = check.study(Scorebook(scorer.scores), design).measuring(design.metric, alone)
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
