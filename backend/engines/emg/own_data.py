"""`emg.claim` on a user's recording. An item is one of its test windows."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted
from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats.design import Scores
from backend.core.stats.own_data import OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.emg import baselines, evaluation, method, sources
from backend.engines.emg.baselines import RegressionData
from backend.engines.emg.evaluation import GroupPredictions
from backend.engines.emg.features import WindowFeatures
from backend.engines.emg.findings import (
    CPEP,
    EMBRIDGE,
    MATCHED_RIDGE,
    ON_OWN_DATA,
    RIDGE,
    UNALIGNED,
)
from backend.engines.emg.networks import PatchEncoder
from backend.engines.emg.protocol import split_recording
from backend.engines.emg.spec import EmgClaimSettings

RATE, PENALTY = "learning rate", "penalty"
REPORT_EVERY = 10


class _OneRecording:
    """Trains any method on the seen gestures. Networks with one seed share their encoders."""

    def __init__(self, features: WindowFeatures, steps: int) -> None:
        self._features, self._steps = features, steps
        self._encoders: dict[int, tuple[PatchEncoder, PatchEncoder]] = {}
        self._regression = {
            RIDGE: RegressionData.classic(features.split),
            MATCHED_RIDGE: RegressionData.matched(features),
        }

    def measures(self, request: ScoreRequest) -> Steps[Scores]:
        """Whether each window is recognised: those of seen gestures first, and then the others."""
        if data := self._regression.get(request.method):
            found = data.retrieve(baselines.fit_ridge([data], request.options[PENALTY]))
        else:
            found = yield from self._network(request)
        right = [group.predicted == group.true for group in (found["seen"], found["unseen"])]
        return np.concatenate(right).astype(float)[list(request.items), None]

    def _network(self, request: ScoreRequest) -> Steps[GroupPredictions]:
        seed, pairs = request.seed, self._features.pairs
        parts = baselines.CPEP if request.method == CPEP else method.EMBRIDGE
        if seed not in self._encoders:
            steps = method.brief_pretraining(self._steps)
            self._encoders[seed] = yield from method.pretrain_encoders(pairs, steps, seed)
        model = method.build_model(self._encoders[seed], parts, seed)
        if request.method != UNALIGNED:
            losses = method.align(model, pairs, parts, self._steps, seed, request.options[RATE])
            for step, _ in enumerate(losses):
                if step % REPORT_EVERY == 0:
                    yield Progress(message=f"Aligning {request.method}")
        return evaluation.zero_shot(self._features, model)


def run(settings: EmgClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune on the seen gestures, and judge the unseen ones."""
    yield Progress(message="Reading the recording")
    recording = sources.uploaded(upload, settings)
    if not recording.pose.shape[1]:
        raise InputError("The findings are about learning from poses, and the recording has none.")
    split = split_recording(recording, settings.held_out)
    tested = split.test & split.unseen
    groups = [
        f"repetition {repetition} of gesture {gesture}"
        for gesture, repetition in zip(split.gesture[tested], split.repetition[tested], strict=True)
    ]
    sample = HeldOutSample("repetition", len(set(groups)), None, len(set(groups)))
    note = (
        f"The test has {counted(sample.tested, 'repetition')} of the held-out gestures. Holding "
        "out more gestures adds to them."
    )
    check = OwnDataCheck(settings, upload.source, sample, [*recording.notes, note])
    book = Scorebook(_OneRecording(WindowFeatures.of(split), settings.own_steps).measures)
    rate = TunedOption(RATE, method.ALIGNMENT_LEARNING_RATE)
    penalty = TunedOption(PENALTY, baselines.RIDGE_PENALTY, factor=10)
    seen = int((split.test & ~split.unseen).sum())
    options = {EMBRIDGE: rate, CPEP: rate, RIDGE: penalty, MATCHED_RIDGE: penalty}
    yield from check.tune(book, options, range(seen))
    study = check.study(book, check.design(range(seen, seen + len(groups)), groups))
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
