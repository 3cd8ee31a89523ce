"""The claim check: GPT-2's likelihood, raw and calibrated, on texts that the fit never saw."""

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import hub
from backend.core.stats import intervals
from backend.engines.mgt import calibration, corpus, judging
from backend.engines.mgt.calibration import RAW
from backend.engines.mgt.corpus import Scored
from backend.engines.mgt.passages import Reader
from backend.engines.mgt.settings import DETECTRL, DIRECT, PASSAGE, QUICK_TEXTS, Check
from backend.engines.mgt.spec import PAPER

TESTED = "likelihood"


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """The other direct detectors come from the same pass, and are given beside the claim."""
    full = settings.size == "full"
    if full:
        texts, data = corpus.public([DETECTRL], "test"), [corpus.SOURCES["detectrl"]]
    else:
        texts, data = [t for t in corpus.builtin() if t.variant == corpus.ORIGINAL], corpus.BUILTIN
    wanted = max(settings.count(quick=QUICK_TEXTS, full=len(texts)), 2)
    notes = [f"There are only {len(texts)} texts to use."] if wanted > len(texts) else []
    texts = corpus.shuffled(texts, settings.seed)[:wanted]
    reader = yield from Reader.open(hub.GPT2.name, TESTED, settings.seed)
    scored: Scored = []
    for i, text in enumerate(texts):
        steps = judging.examine(reader, text.text, PASSAGE, public=full)
        seen = yield from stage(steps, i / len(texts), (i + 1) / len(texts))
        scored += [(text, seen)] if seen.windows else []
        if i % (len(texts) // 4 + 8) == 1 and len({t.machine for t, _ in scored}) == 2:
            partial = _compare(scored, [TESTED], settings.seed, data, notes)
            yield Progress(message="Comparing", fraction=(i + 1) / len(texts), partial=partial)
    return _compare(scored, list(DIRECT), settings.seed, data, notes)


def _compare(
    scored: Scored, detectors: list[str], seed: int, data: list[Source], notes: list[str]
) -> Outcome:
    machine, owner = (np.array([getattr(t, n) for t, _ in scored]) for n in ("machine", "group"))
    members = [np.flatnonzero(owner == group) for group in np.unique(owner)]
    together, shipped = judging.Together([s for _, s in scored]), calibration.shipped(hub.GPT2.name)

    def interval(detector: str, **signs: int) -> intervals.Estimate:
        """A signed sum of AUROCs, over resampled prompts."""
        variants = {"calibrated": "10", "raw": RAW, "weighted": "0"}
        terms = [
            (together.scores(shipped.pick(detector), variants[n]), s) for n, s in signs.items()
        ]

        def statistic(groups: NDArray[np.intp]) -> float:
            rows = np.concatenate([members[group] for group in groups])
            return sum(
                sign * intervals.auroc(scores[rows], machine[rows]) for scores, sign in terms
            )

        return intervals.bootstrap(statistic, len(members), seed)

    calibrated, raw, weighted = (
        interval(TESTED, **{n: 1}) for n in ("calibrated", "raw", "weighted")
    )
    gains = {detector: interval(detector, calibrated=1, raw=-1) for detector in detectors}
    return Outcome(
        metrics={
            "auroc": calibrated.value,
            "raw_auroc": raw.value,
            "position_weight_auroc": weighted.value,
            "texts": len(scored),
        },
        tables={
            "methods": [
                intervals.method_row("Calibrated", "paper", calibrated),
                intervals.method_row("Raw mean", "baseline", raw),
                intervals.method_row("Position weight only", "reference", weighted),
            ],
            "gains": [
                intervals.method_row(DIRECT[name], "paper", gain) for name, gain in gains.items()
            ],
        },
        claim=intervals.judge(PAPER.claim.statement, gains[TESTED]),
        notes=notes,
        data=data,
    )
