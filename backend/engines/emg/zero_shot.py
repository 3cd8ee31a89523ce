"""Training or adapting on one recording, tested as it goes and set beside the baselines."""

from collections import Counter

import torch

from backend.core.contract.results import Outcome, Progress, Record, Steps, stage
from backend.core.contract.settings import Upload
from backend.engines.emg import baselines, evaluation, sources, training, weights, windows
from backend.engines.emg.evaluation import Scored
from backend.engines.emg.features import EmgFeatures, Study
from backend.engines.emg.networks import Bridge
from backend.engines.emg.recording import Recording
from backend.engines.emg.spec import FOLDS, PARTS, ZeroShot
from backend.engines.emg.training import CPEP, EMBRIDGE, Parts
from backend.engines.emg.windows import Windows

POINTS = 15  # on a curve


def run(settings: ZeroShot, upload: Upload | None) -> Steps[Outcome]:
    """Align EMBridge and CPEP side by side, with the unseen gestures left out."""
    yield Progress(message="Reading the recording")
    recording = yield from sources.chosen(settings, upload)
    if not recording.pose.shape[1]:
        return (yield from _without_poses(recording, settings))
    study = Study.of(windows.split(recording, settings.held_out))
    parts = Parts(**settings.model_dump(include=set(PARTS)))
    scratch = _why_from_scratch(recording, settings, parts)
    if scratch is None:
        ours, rival = (weights.load(name, settings.held_out) for name in ("embridge", "cpep"))
        start = (
            "Both networks start from weights trained on people 1 to 4 and 7 to 12 of NinaPro DB1, "
            "without the held-out gestures or any test repetition."
        )
    else:
        ours, rival = yield from stage(_untrained(study, settings, parts), 0, 0)
        start = f"Both networks are trained from scratch{scratch}."
    scored = {
        "ridge_": baselines.ridge(study.cut),
        "matched_ridge_": baselines.matched_ridge(study),
    }
    curve: list[Record] = []

    def test(step: int, loss: float | None) -> Outcome:
        now = {"": evaluation.zero_shot(study, ours), "cpep_": evaluation.zero_shot(study, rival)}
        if step == 0 and scratch is None:
            scored["unadapted_"] = now[""]
        scored.update(now)
        curve.append({"step": step, "loss": loss} | _metrics(study.cut, now))
        return _outcome(study.cut, scored, curve, start)

    yield Progress(message="Aligning EMG to poses", fraction=0, partial=test(0, None))
    steps, every = settings.steps, max(settings.steps // POINTS, 10)
    both = (
        training.align(model, study.pairs, used, steps, settings.seed)
        for model, used in ((ours, parts), (rival, CPEP))
    )
    for step, (loss, _) in enumerate(zip(*both, strict=True), 1):
        partial = test(step, loss) if step % every == 0 or step == steps else None
        yield Progress(message="Aligning EMG to poses", fraction=step / steps, partial=partial)
    scored |= {"probe_": evaluation.probe(study, ours), "lda_": baselines.lda(study.cut)}
    return _outcome(study.cut, scored, curve, start)


def _why_from_scratch(recording: Recording, settings: ZeroShot, parts: Parts) -> str | None:
    """None if the shipped weights can be used."""
    if not settings.pretrained:
        return ""
    if not weights.suit(recording):
        return ", as the shipped weights are for the layout and gestures of NinaPro DB1, exercise 1"
    if settings.held_out not in FOLDS:
        return ", as no shipped weights were made for this choice of gestures"
    if parts != EMBRIDGE:
        return ", as the shipped weights were made with every part switched on"
    return None


def _untrained(study: Study, settings: ZeroShot, parts: Parts) -> Steps[tuple[Bridge, Bridge]]:
    """The two models after stage one. CPEP keeps both autoencoders whatever is switched off."""
    seed = settings.seed
    own = whole = yield from training.pretrain(study.pairs, settings.steps, seed)
    if not (parts.emg_mae and parts.pose_mae):
        own = yield from training.pretrain(study.pairs, settings.steps, seed, parts)
    return training.assemble(own, parts, seed), training.assemble(whole, CPEP, seed)


def _metrics(cut: Windows, scored: dict[str, Scored]) -> dict[str, float]:
    return {
        prefix + measure: value
        for prefix, answers in scored.items()
        for measure, value in evaluation.accuracies(cut, answers).items()
    }


def _confusion(scored: Scored) -> list[Record]:
    return [
        {"group": group, "gesture": true, "predicted": predicted, "windows": count}
        for group, found in scored.items()
        for (true, predicted), count in sorted(
            Counter(zip(found.true.tolist(), found.predicted.tolist(), strict=True)).items()
        )
    ]


def _protocol(cut: Windows) -> str:
    return (
        f"Tested on repetitions 2, 5 and 7 of the same person ({cut.test.sum():,} one-second "
        "windows). Rest is left out."
    )


def _outcome(cut: Windows, scored: dict[str, Scored], curve: list[Record], start: str) -> Outcome:
    chance = {f"chance_{measure}": value for measure, value in evaluation.chance(cut).items()}
    return Outcome(
        metrics=_metrics(cut, {"": scored[""]} | scored) | chance,
        tables={"confusion": _confusion(scored[""]), "curve": curve},
        notes=[*cut.recording.notes, start, _protocol(cut)],
        data=[cut.recording.source],
    )


def _without_poses(recording: Recording, settings: ZeroShot) -> Steps[Outcome]:
    """The paper's EMG-only baseline: a masked autoencoder, then a linear probe on its CLS token."""
    cut = windows.split(recording, ())
    patches = EmgFeatures(cut)(cut.cut(recording.emg))
    known = patches[torch.from_numpy(cut.train)]
    encoder, losses = training.autoencode(known, settings.steps, settings.seed)
    lda, every = baselines.lda(cut)["all"], max(settings.steps // 5, 10)
    curve: list[Record] = []
    for step, loss in enumerate(losses, 1):
        partial = None
        if step % every == 0 or step in (1, settings.steps):
            with torch.no_grad():
                probed = evaluation.supervised(cut, encoder.summary(patches).double().numpy())[
                    "all"
                ]
            curve.append({"step": step, "loss": loss, "probe_all": probed.accuracy})
            outcome = partial = Outcome(
                metrics=dict.fromkeys(("seen", "unseen", "ridge_seen", "ridge_unseen"))
                | {"probe_all": probed.accuracy, "lda_all": lda.accuracy}
                | {"chance_all": 1 / len(set(cut.gesture))},
                tables={"confusion": _confusion({"all": probed}), "curve": curve},
                notes=[
                    *recording.notes,
                    "There are no poses, so there is nothing to align to and no gesture can be "
                    "held out. The EMG autoencoder was trained instead, and a linear probe on it "
                    "and LDA were fitted to labelled EMG of every gesture.",
                    _protocol(cut),
                ],
                data=[recording.source],
            )
        yield Progress(message="Training on EMG", fraction=step / settings.steps, partial=partial)
    return outcome
