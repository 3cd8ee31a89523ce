"""Refits the calibrations that ship: `python -m backend.engines.mgt.train [SCORER]...`.

Needs PAPERPLAY_DATA_DIR. It prints the validation figures by which the defaults were chosen, and
writes parameters, histograms and counts: nothing of any one text. Readings are kept in the cache
folder, so a second run is quick and an interrupted one resumes.
"""

import sys
from collections.abc import Sequence

import numpy as np

from backend.core.contract.results import finish
from backend.core.stats import intervals
from backend.engines.mgt import calibration, corpus, fitting, judging
from backend.engines.mgt.calibration import RAW, VARIANTS, Audit, Calibration, Fitted
from backend.engines.mgt.corpus import Labelled, Scored
from backend.engines.mgt.passages import Reader
from backend.engines.mgt.settings import (
    COPYING,
    COPYING_TOKENS,
    DIRECT,
    NON_NATIVE,
    PASSAGE,
    RATES,
    SETS,
)

ABOUT = "DetectRL and Fast-DetectGPT's continuations: abstracts, news, stories and Wikipedia."
# A detector that writes copies takes seconds a text, so it gets this many of each part.
FEW = {"train": 20, "validation": 40, NON_NATIVE: 24}


def _originals(name: str, part: str) -> list[Labelled]:
    return corpus.public(SETS[name][1][:1], part)


def _humans(texts: Sequence[Labelled], domain: str = "") -> list[Labelled]:
    return [text for text in texts if not text.machine and text.domain.startswith(domain)]


def parts() -> dict[str, tuple[list[Labelled], int]]:
    """The texts to fit to, to choose by, and to audit on, each with the tokens to cut them to.

    No essay is fitted to, so essays show what happens in a new domain.
    """
    learners = corpus.public([corpus.LEARNERS], "train", "validation", "test")
    test = corpus.public(SETS["detectrl"][1], "test")
    return {
        **{
            part: (_originals("detectrl", part) + _originals("continuations", part), PASSAGE)
            for part in ("train", "validation")
        },
        "new domain": (
            _humans(_originals("essays", "validation") + _originals("school", "validation")),
            PASSAGE,
        ),
        NON_NATIVE: (_humans(learners, "essay_nonnative"), PASSAGE),
        "Essays by US eighth-graders, cut as short": (_humans(learners, "essay_us"), 128),
        "Exam and college essays": (_humans(_originals("essays", "test")), PASSAGE),
        "School essays": (_humans(_originals("school", "test")), PASSAGE),
        "DetectRL, by people": (_humans(test), PASSAGE),
        "DetectRL, by machines": (
            [t for t in test if t.machine and t.variant == corpus.ORIGINAL],
            PASSAGE,
        ),
    }


def read(reader: Reader, name: str, texts: list[Labelled], length: int) -> Scored:
    """One part, without the texts that would get no verdict."""
    few = reader.detector in COPYING
    found: Scored = []
    for text in corpus.shuffled(texts, 0):
        if few and len(found) == FEW.get(name, 0):
            break
        seen = finish(judging.examine(reader, text.text, COPYING_TOKENS if few else length, True))
        found += [] if seen.objection else [(text, seen)]
    return found


def _audit(name: str, scored: Scored, fitted: Fitted) -> Audit:
    sample, flagged = fitting.Sample.of(scored), {}
    for variant in VARIANTS:
        scores = fitted.score(sample.batch, variant).numpy()
        flagged[variant] = [
            int((scores > [fitted.threshold(variant, n, rate) for n in sample.lengths]).sum())
            for rate in RATES
        ]
    return Audit(name=name, machine=scored[0][0].machine, n=len(scored), flagged=flagged)


def fit(detector: str, scored: dict[str, Scored]) -> Fitted:
    """Fit one detector, print how it validates, and audit it."""
    fitted = fitting.fit(detector, scored["train"], scored["validation"])
    audits = {name: _audit(name, part, fitted) for name, part in scored.items() if part}
    sample, column = fitting.Sample.of(scored["validation"]), list(RATES).index(0.01)
    line = f"  {detector:15}"
    for variant in (RAW, VARIANTS[-1]):
        scores = fitted.score(sample.batch, variant).numpy()
        limits = np.array([fitted.threshold(variant, n, 0.01) for n in sample.lengths])
        line += f" | {variant}: AUROC {intervals.auroc(scores, sample.machine):.3f}"
        line += f", caught {(scores > limits)[sample.machine].mean():4.0%}"
        if new := audits.get("new domain"):
            line += f", essays flagged {new.flagged[variant][column]} of {new.n}"
    print(line, flush=True)
    unseen = [a for name, a in audits.items() if name not in ("train", "validation", "new domain")]
    return fitted.model_copy(update={"audits": unseen})


def main(scorers: Sequence[str]) -> None:
    """Write each scorer's calibration."""
    for scorer in scorers:
        print(f"{scorer}, on validation texts, at 1% false alarms:")
        fitted = []
        for reading, detectors in (("binoculars", DIRECT), *((name, [name]) for name in COPYING)):
            reader = finish(Reader.open(scorer, reading, 0))
            scored = {name: read(reader, name, *part) for name, part in parts().items()}
            fitted += [fit(detector, scored) for detector in detectors]
        made = Calibration(calibration_format=1, scorer=scorer, about=ABOUT, detectors=fitted)
        calibration.path(scorer).write_text(made.to_json() + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:] or list(calibration.SHIPPED))
