"""One gesture, window by window, through a shipped model that was never trained on its EMG."""

import json
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.engines.emg import faults, glove, method, simulator, sources, weights, windows
from backend.engines.emg.evaluation import Answers
from backend.engines.emg.features import EmgFeatures, PoseFeatures, rows
from backend.engines.emg.networks import Bridge
from backend.engines.emg.recording import RATE, Array, Labels, Mask, Recording, movements
from backend.engines.emg.spec import FOLDS, JOINTS, NAMES, POSED, SHOWN_PERSON, STRIP_RATE, Explore
from backend.engines.emg.windows import LENGTH, Windows

SIMULATED_PERSON = 0
DOTS = 40  # poses on the map, for each gesture


@dataclass(frozen=True)
class Gallery:
    """Example poses: their embeddings, gestures and joints."""

    points: Tensor
    gesture: Labels
    joints: Array

    def only(self, kept: Mask) -> "Gallery":
        """Some of them."""
        return Gallery(rows(self.points, kept), self.gesture[kept], self.joints[kept])

    def __add__(self, other: "Gallery") -> "Gallery":
        return Gallery(
            torch.cat([self.points, other.points]),
            np.concatenate([self.gesture, other.gesture]),
            np.concatenate([self.joints, other.joints]),
        )


class Wearer:
    """A person, with the model that was adapted to them on the seen gestures of one fold."""

    def __init__(self, recording: Recording, model: Bridge, unseen: tuple[int, ...]) -> None:
        self.cut, self.model = windows.split(recording, unseen), model
        self.emg, self._pose = EmgFeatures(self.cut), PoseFeatures(self.cut)
        known = self.cut.cut(recording.pose, self.cut.train)
        self.rest = np.median(known.mean(1), axis=0)
        self._known = self._pose(known)
        self.gallery = self.examples(self.cut)

    def joints(self, cut: Windows, chosen: Mask) -> Array:
        """The hand in the middle of some windows."""
        middle = cut.recording.pose[cut.starts[chosen] + LENGTH // 2]
        return glove.joints(middle - self.rest, simulator.Statistics.load().shapes)

    def examples(self, cut: Windows) -> Gallery:
        """The poses of a recording's training repetitions. Its EMG is not read."""
        patches = self._pose(cut.cut(cut.recording.pose, ~cut.test))
        points = self.model.embed_poses(patches, self._known)
        return Gallery(points, cut.gesture[~cut.test], self.joints(cut, ~cut.test))

    def embed(self, emg: Array) -> Tensor:
        """Where EMG windows (windows, time, electrodes) land among the poses."""
        return self.model.embed(self.emg(emg))

    def posing(self, pose: str) -> Windows:
        """Repetitions of a posed gesture, moved as NinaPro's are, from this person's usual pose."""
        joints = np.array([json.loads(pose).get(name, 0) for name in JOINTS])
        made = simulator.Forearm(SIMULATED_PERSON).perform({POSED: glove.gestures_for(joints)})
        own = made.pose + (self.rest - simulator.Statistics.load().rest).round()
        return windows.slide(replace(made, pose=own), [POSED])


_wearers: Memo[Wearer] = Memo(2 * len(FOLDS))


def wearer(name: str, unseen: tuple[int, ...]) -> Steps[Wearer]:
    """The simulated or the real person."""
    if found := _wearers.get((name, unseen)):
        return found
    if name == "ninapro":
        recording = yield from sources.ninapro(SHOWN_PERSON)
    else:
        recording = simulator.Forearm(SIMULATED_PERSON).record()
    return _wearers.put((name, unseen), Wearer(recording, weights.load(name, unseen), unseen))


@dataclass(frozen=True)
class _Heard:
    """The test windows of a recording's unseen gestures, as faulty electrodes hear them."""

    cut: Windows
    emg: Array
    points: Tensor

    @property
    def asked(self) -> Mask:
        return self.cut.test & self.cut.unseen


def _hear(person: Wearer, cut: Windows, settings: Explore) -> _Heard:
    emg = faults.turn(cut.recording.emg, settings.shift)
    emg = faults.add_noise(emg, settings.noise * person.emg.unit, settings.seed)
    emg = faults.silence(emg, settings.dead)
    return _Heard(cut, emg, person.embed(cut.cut(emg, cut.test & cut.unseen)))


def _votes(points: Tensor, gallery: Gallery) -> Array:
    return np.asarray(method.votes(points, gallery.points, torch.from_numpy(gallery.gesture)))


def run(settings: Explore, upload: Upload | None) -> Steps[Outcome]:
    """Retrieve poses for the gesture's test windows, with the model for which it is unseen."""
    yield Progress(message="Listening to the muscles")
    fold = next((held_out for held_out in FOLDS if settings.gesture in held_out), FOLDS[0])
    person = yield from wearer(settings.recording, fold)
    gallery = person.gallery
    if settings.gallery == "unseen":
        gallery = gallery.only(np.isin(gallery.gesture, fold))
    shown = recorded = _hear(person, person.cut, settings)
    if settings.pose:
        posed = person.posing(settings.pose)
        gallery += person.examples(posed)
        shown = _hear(person, posed, settings) if settings.gesture == POSED else recorded
    own = shown.asked & (shown.cut.gesture == settings.gesture)
    points = rows(shown.points, own[shown.asked])
    votes, now = _votes(points, gallery), round(settings.moment * (len(points) - 1))
    predicted, candidates = votes.argmax(1), np.unique(gallery.gesture).tolist()
    winners = gallery.gesture == predicted[:, None]
    nearest = np.where(winners, points @ gallery.points.T, -2).argmax(1)
    true, retrieved = person.joints(shown.cut, own), gallery.joints[nearest]
    plane, strip = _plane(gallery), _strip(shown, own)
    answers = Answers(
        person.cut.gesture[recorded.asked], _votes(recorded.points, gallery).argmax(1)
    )
    start = shown.cut.starts[own][now]
    return Outcome(
        metrics={
            "predicted": predicted[now],
            "accuracy": answers.accuracy,
            "chance": 1 / len(candidates),
            "gesture_accuracy": (predicted == settings.gesture).mean(),
            "window": now,
        },
        tables={
            "votes": records(
                gesture=candidates,
                name=[NAMES[g] for g in candidates],
                unseen=[g in (*fold, POSED) for g in candidates],
                votes=votes[now, candidates].astype(int),
            ),
            "hands": [
                {"hand": hand} | dict(zip(JOINTS, joints[now], strict=True))
                for hand, joints in (("true", true), ("retrieved", retrieved))
            ],
            "signal": _channels(shown.emg[start : start + LENGTH] / person.emg.unit),
            "strip": _channels(_thinned(shown.emg[strip]) / person.emg.unit),
            "windows": records(
                seconds=np.searchsorted(strip, shown.cut.starts[own]) / RATE,
                repetition=shown.cut.recording.repetition[shown.cut.starts[own]],
                predicted=predicted,
                votes=votes[:, candidates].astype(int),
                true=true.round(2),
                retrieved=retrieved.round(2),
                place=(points.double().numpy() @ plane).round(3),
                nearest=(gallery.points[nearest].double().numpy() @ plane).round(3),
            ),
            "poses": _dots(gallery, plane),
        },
        data=[person.cut.recording.source],
    )


def _strip(heard: _Heard, own: Mask) -> Labels:
    """The rows of the repetitions that some windows lie in."""
    recording, starts = heard.cut.recording, set(heard.cut.starts[own].tolist())
    spans = movements(recording.gesture, recording.repetition)
    return np.concatenate([np.arange(s.start, s.stop) for s in spans if s.start in starts])


def _thinned(emg: Array) -> Array:
    stride = RATE // STRIP_RATE
    return np.asarray(emg[: len(emg) // stride * stride].reshape(-1, stride, emg.shape[1]).mean(1))


def _channels(emg: Array) -> list[Record]:
    return records(**{f"e{i}": column for i, column in enumerate(emg.T.round(3), 1)})


def _plane(gallery: Gallery) -> Array:
    """The two directions along which the gestures' mean poses differ most."""
    points = gallery.points.double().numpy()
    means = np.array([points[gallery.gesture == g].mean(0) for g in np.unique(gallery.gesture)])
    axes = np.linalg.svd(means - means.mean(0), full_matrices=False)[2][:2]
    return np.asarray(axes.T * np.where(axes @ (means[0] - means.mean(0)) < 0, -1, 1))


def _dots(gallery: Gallery, plane: Array) -> list[Record]:
    each = (np.flatnonzero(gallery.gesture == g) for g in np.unique(gallery.gesture))
    kept = np.concatenate([own[np.linspace(0, len(own) - 1, DOTS).astype(int)] for own in each])
    places = (gallery.points.double().numpy()[kept] @ plane).round(3)
    return records(gesture=gallery.gesture[kept], x=places[:, 0], y=places[:, 1])
