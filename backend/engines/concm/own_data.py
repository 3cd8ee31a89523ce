"""`concm.claim` on a user's photos. An item is a held-out photo."""

import numpy as np
import torch

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import embedding, vision
from backend.core.stats.design import Scores
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.concm import baselines, incremental, method, photos
from backend.engines.concm.findings import CONCM, GUESSING, ON_OWN_DATA, PLAIN
from backend.engines.concm.spec import ConcmCalibrationSettings, ConcmClaimSettings

RATE = "learning rate"
QUICK_PHOTOS = 20  # of each class


def run(settings: ConcmClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Split each class's photos, tune ConCM's rate, and classify the rest among those classes."""
    album = photos.uploaded(upload, "new class", "")
    if len(album.classes) < 2:
        raise InputError(
            "A test takes two classes or more: a zip with a folder of photos for each."
        )
    shots, held_out, splits = [], [], []
    for name, of_class in album.classes.items():
        if len(of_class) < 3:
            raise InputError(f"A test takes three photos of each class. {quote(name)} has fewer.")
        splits.append(FileSplit.of(range(len(of_class)), "photo", settings, QUICK_PHOTOS))
        pictures = [photo.picture for photo in of_class]
        mirrored = [vision.mirrored(pictures[i]) for i in splits[-1].train]
        features = yield from stage(vision.features([*pictures, *mirrored]), 0, 0)
        shots.append(torch.cat([features[splits[-1].train], features[len(pictures) :]]))
        held_out.append(features)
    tuned = [(label, i) for label, split in enumerate(splits) for i in split.tuning]
    tested = [(label, i) for label, split in enumerate(splits) for i in split.test]
    x = torch.stack([held_out[label][i] for label, i in tuned + tested])
    labels = torch.tensor([label for label, _ in tuned + tested])
    names = torch.from_numpy((yield from embedding.embed(list(album.classes))))

    def concm_scores(request: ScoreRequest) -> Steps[torch.Tensor]:
        (memory, classifier), usual = incremental.shipped_base_stage(), ConcmCalibrationSettings()
        no_parts = torch.zeros(len(shots), len(memory.parts), dtype=torch.bool)
        means, spreads, _ = memory.calibrate(shots, names, no_parts, usual.alpha)
        means, spreads = torch.cat([memory.means, means]), torch.cat([memory.spreads, spreads])
        for _ in method.incremental_stage(
            classifier,
            means,
            spreads,
            shots,
            request.options[RATE],
            usual.base_weight,
            request.seed,
        ):
            yield Progress(message="Training ConCM")
        return classifier.scores(x)[:, len(memory.means) :]

    def measures(request: ScoreRequest) -> Steps[Scores]:
        if request.method == GUESSING:
            return np.full((len(request.items), 1), 1 / len(shots))
        if request.method == PLAIN:
            scores = baselines.prototype_scores(x, method.class_statistics(shots)[0])
        else:
            scores = yield from concm_scores(request)
        return (scores.argmax(1) == labels).double().numpy()[list(request.items), None]

    sample = HeldOutSample("photo", len(tested), 0.3, sum(map(len, album.classes.values())))
    note = (
        f"Of the file's {counted(sample.available, 'photo')}, tuning uses {number(len(tuned))}, "
        f"and the test {counted(len(tested), 'other')}."
    )
    check = OwnDataCheck(settings, upload.source, sample, [*album.notes, note])
    book, rate = Scorebook(measures), TunedOption(RATE, incremental.LEARNING_RATES[CONCM])
    yield from check.tune(book, {CONCM: rate, PLAIN: None}, range(len(tuned)))
    study = check.study(book, check.design(range(len(tuned), len(labels))))
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
