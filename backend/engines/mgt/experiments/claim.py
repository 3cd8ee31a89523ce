"""`mgt.claim`: the registered findings, on GPT-2's scores of texts that no fit has seen."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np

from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import hub
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design, log_mean_of
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, with_findings
from backend.engines.mgt import comparison, corpus, findings, observations
from backend.engines.mgt.comparison import ClaimTexts, LeftOutGenerators, Mask
from backend.engines.mgt.corpus import ScoredCorpus
from backend.engines.mgt.findings import CALIBRATED, IMPROVES, POSITION_WEIGHT, RAW_MEAN
from backend.engines.mgt.labelled import ORIGINAL
from backend.engines.mgt.outputs import ClaimOutcome
from backend.engines.mgt.settings import DIRECT, MgtClaimSettings

GLIMPSE = 2  # texts
READ, FITTED = 0.65, 0.8  # where these parts of the progress bar end
_ALTERATIONS = {"dipper": "DIPPER's paraphrases", "polish": "texts that a model polished"}


def run(settings: MgtClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Read every text once, fit seed by seed, and then test each finding."""
    full, count = settings.size == "full", settings.seeds
    data = [corpus.SOURCES["detectrl"]] if full else corpus.BUILTIN
    if settings.texts > GLIMPSE:  # a first picture, long before all texts are read
        few = settings.model_copy(update={"items": GLIMPSE})
        study, scorer = yield from stage(_separation(few, None), 0, 0)
        glimpse = yield from stage(_compare(study.first_seeds(1), scorer, data), 0, 0)
        yield Progress(message="Reading texts", fraction=0, partial=glimpse)
    folder = cache.resuming_folder("mgt.claim", settings)
    separation, scorer = yield from stage(_separation(settings, folder), 0, READ)
    for done in range(1, count + 1):
        label, end = f"Fit {done} of {count}", READ + (FITTED - READ) * done / count
        outcome = yield from stage(
            _compare(separation.first_seeds(done), scorer, data), end, end, label
        )
        yield Progress(message=label, fraction=end, partial=outcome)
    originals = [(text, read) for text, read in scorer.tested if text.variant == ORIGINAL]
    if settings.items > len(originals):
        outcome = replace(outcome, notes=[f"There are only {len(originals)} texts to use."])
    studies = dict.fromkeys((IMPROVES, findings.FIELD_ADDS), separation)
    studies |= dict.fromkeys((findings.NEIGHBOURS, findings.UNSTEADY_START), _gaps(originals))
    outcome = yield from stage(with_findings(outcome, studies), FITTED, 1)
    separation.book.discard()
    return outcome


def _separation(
    settings: MgtClaimSettings, folder: Path | None
) -> Steps[tuple[Study, LeftOutGenerators]]:
    """Read the texts, and lay out the study of how well each method tells their authors apart."""
    full, count = settings.size == "full", settings.seeds
    texts = ClaimTexts.choose(full, settings.texts, settings.seed)
    cut = {text: rest for text in texts.tested if (rest := comparison.without_opening(text))}
    every = [*texts.fitted, *texts.tested, *cut.values()]
    scored = dict((yield from comparison.read(every, hub.GPT2.name, full)))
    fitted, tested, bare = (
        [(text, scored[text]) for text in part if text in scored]
        for part in (texts.fitted, texts.tested, cut.values())
    )
    scorer = LeftOutGenerators(fitted, tested, bare)
    seeds = pairing.seeds(settings.seed, 2 * count if full else count)
    design = Design(
        seeds=seeds[:count],
        spare_seeds=seeds[count:],
        items=range(len(scorer.texts)),
        groups=[f"prompt {text.group}" for text in scorer.texts],
        metric=scorer.auroc(),
    )
    metrics = {f"with {DIRECT[name]} alone": scorer.auroc([name]) for name in comparison.TESTED}
    for name, some in _kinds(scorer).items():
        metrics[name] = scorer.auroc(counted=some & scorer.as_written)
    if bare:
        no_opening = np.array([text not in cut for text in scorer.texts])
        metrics["without openings such as “Here is”"] = scorer.auroc(counted=no_opening)
    return Study(Scorebook(scorer.scores, folder), design).measuring(design.metric, metrics), scorer


def _kinds(scorer: LeftOutGenerators) -> dict[str, Mask]:
    """The machine texts of each alteration, and the unaltered ones of each generator."""
    variants = np.array([text.variant for text in scorer.texts])
    generators = np.array([text.generator for text in scorer.texts])
    kinds = {"on unaltered texts alone": variants == ORIGINAL}
    for name in sorted(set(variants) - {ORIGINAL}):
        kinds[f"on {_ALTERATIONS.get(name, 'paraphrases')} alone"] = variants == name
    return kinds | {
        f"on texts by {name} alone": (generators == name) & (variants == ORIGINAL)
        for name in scorer.generators
    }


def _gaps(texts: ScoredCorpus) -> Study:
    """The study of the two observations, which have no chance in them but the choice of texts."""
    names = observations.TOKEN_SCORES
    design = Design(seeds=[0], items=range(len(texts)), metric=log_mean_of(*range(len(names))))
    alternatives = {
        f"with {DIRECT[name]} alone": replace(design, metric=log_mean_of(i))
        for i, name in enumerate(names)
    }
    for author, machine in (("human", False), ("machine", True)):
        items = [i for i, (text, _) in enumerate(texts) if text.machine == machine]
        alternatives[f"on {author} texts alone"] = replace(design, items=items)
    book = Scorebook(functools.partial(observations.mean_gaps, texts))
    return Study(book, design, alternatives=alternatives)


def _compare(study: Study, scorer: LeftOutGenerators, data: list[Source]) -> Steps[ClaimOutcome]:
    """The headline's effect, every method's AUROC and each detector's gain, before any control."""
    gains, values = [], {}
    for name in comparison.TESTED:
        alone = study.measuring(scorer.auroc([name]))
        gains.append(
            intervals.method_row(DIRECT[name], "paper", (yield from alone.effect(IMPROVES)))
        )
    likelihood = replace(study.design, metric=scorer.auroc(["likelihood"]))
    for name in (CALIBRATED, RAW_MEAN, POSITION_WEIGHT):
        values[name] = likelihood.value((yield from study.scores(name)))
    return Outcome(
        metrics={
            "auroc": values[CALIBRATED],
            "raw_auroc": values[RAW_MEAN],
            "position_weight_auroc": values[POSITION_WEIGHT],
            "texts": len(scorer.tested),
        },
        tables={
            "methods": (yield from study.methods(IMPROVES, [POSITION_WEIGHT, findings.FIELD])),
            "gains": gains,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(IMPROVES.statement, (yield from study.effect(IMPROVES))),
        data=data,
    )
