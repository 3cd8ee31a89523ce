"""`emg.explore`: recognise one gesture, window by window, with a model that never saw its EMG."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from torch import Tensor

from backend.core.contract.numerals import percent
from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.engines.emg import faults
from backend.engines.emg.evaluation import GesturePredictions
from backend.engines.emg.features import select_rows
from backend.engines.emg.gallery import EmgWearer, PoseGallery, load_wearer
from backend.engines.emg.outputs import (
    EmgHandRow,
    EmgPoseRow,
    EmgSampleRow,
    EmgVoteRow,
    EmgWindowRow,
    ExploreOutcome,
)
from backend.engines.emg.protocol import LENGTH, WindowSplit
from backend.engines.emg.recording import RATE, Array, EmgRecording, Labels, Mask, movements
from backend.engines.emg.spec import FOLDS, NAMES, POSED, STRIP_RATE, EmgExploreSettings

POSES_PER_GESTURE = 40  # on the map


@dataclass(frozen=True)
class _FaultyRecording:
    """A recording's EMG with the settings' electrode faults applied.

    `tested` marks the windows that are classified. `embeddings` has a row for each, and so has
    `novel`, the novelty gate's decisions, if the gate is used.
    """

    split: WindowSplit
    emg: Array
    tested: Mask
    embeddings: Tensor
    novel: Mask | None

    def votes(self, gallery: PoseGallery, unseen: tuple[int, ...]) -> Array:
        """Count each tested window's votes. A gesture's number is its column."""
        if self.novel is None:
            return gallery.votes(self.embeddings)
        return gallery.gated_votes(self.embeddings, self.novel, unseen)

    def answers(self, gallery: PoseGallery, unseen: tuple[int, ...]) -> GesturePredictions:
        """Each tested window's true gesture, and the one that wins its vote."""
        true = self.split.gesture[self.tested]
        return GesturePredictions(true, self.votes(gallery, unseen).argmax(1))


def _with_faults(
    wearer: EmgWearer, split: WindowSplit, settings: EmgExploreSettings
) -> _FaultyRecording:
    emg = faults.rotate_band(split.recording.emg, settings.shift)
    emg = faults.add_noise(emg, settings.noise * wearer.emg_features.amplitude, settings.seed)
    emg = faults.silence(emg, settings.dead)
    among_all = settings.gallery == "all"
    tested = split.test if among_all else split.test & split.unseen
    windows = split.windows(emg, tested)
    novel = wearer.is_novel(windows) if among_all and settings.novelty_gate else None
    return _FaultyRecording(split, emg, tested, wearer.embed(windows), novel)


def run(settings: EmgExploreSettings, upload: Upload | None) -> Steps[ExploreOutcome]:
    """Retrieve poses for the gesture's test windows, with the model for which it is unseen."""
    yield Progress(message="Classifying the windows")
    fold = next((held_out for held_out in FOLDS if settings.gesture in held_out), FOLDS[0])
    wearer = yield from load_wearer(settings.recording, fold)
    gallery = wearer.gallery
    if settings.gallery == "unseen":
        gallery = gallery.select(np.isin(gallery.gesture, fold))
    without_pose = gallery
    shown = recorded = _with_faults(wearer, wearer.split, settings)
    if settings.pose:
        posed = wearer.simulate_gesture(settings.pose)
        gallery += wearer.gallery_of(posed)
        if settings.gesture == POSED:
            shown = _with_faults(wearer, posed, settings)

    # Classify the test windows of the chosen gesture. `now` is the window at the chosen moment.
    of_gesture = shown.tested & (shown.split.gesture == settings.gesture)
    embeddings = select_rows(shown.embeddings, of_gesture[shown.tested])
    now = round(settings.moment * (len(embeddings) - 1))
    unseen = (*fold, POSED)
    all_votes = shown.votes(gallery, unseen)[of_gesture[shown.tested]]
    predicted = all_votes.argmax(1)
    candidates = np.unique(gallery.gesture).tolist()
    votes = all_votes[:, candidates].astype(int).tolist()
    answers = recorded.answers(gallery, unseen)

    # The retrieved hand is the nearest pose of the winning gesture. No cosine is as low as −2.
    is_winner = gallery.gesture == predicted[:, None]
    nearest = np.where(is_winner, embeddings @ gallery.embeddings.T, -2).argmax(1)
    true_joints = wearer.joints(shown.split, of_gesture)
    retrieved_joints = gallery.joints[nearest]

    axes = _map_axes(gallery)
    places = _project(embeddings, axes)
    nearest_places = _project(gallery.embeddings[nearest], axes)
    starts = shown.split.starts[of_gesture]
    strip = _repetition_rows(shown.split.recording, starts)
    seconds = (np.searchsorted(strip, starts) / RATE).tolist()
    repetitions = shown.split.recording.repetition[starts].tolist()
    windows = [
        EmgWindowRow(
            seconds=seconds[i],
            repetition=repetitions[i],
            predicted=gesture,
            votes=votes[i],
            true=true_joints[i].round(2).tolist(),
            retrieved=retrieved_joints[i].round(2).tolist(),
            place=places[i].tolist(),
            nearest=nearest_places[i].tolist(),
        )
        for i, gesture in enumerate(predicted.tolist())
    ]
    if shown.novel is not None:
        for window, novel in zip(windows, shown.novel[of_gesture[shown.tested]], strict=True):
            window["novel"] = bool(novel)
    amplitude = wearer.emg_features.amplitude
    outcome: ExploreOutcome = Outcome(
        metrics={
            "predicted": windows[now]["predicted"],
            "accuracy": answers.restricted_to(np.array(fold)).accuracy,
            "chance": 1 / len(candidates),
            "gesture_accuracy": float((predicted == settings.gesture).mean()),
            "window": now,
        },
        tables={
            "votes": [
                EmgVoteRow(
                    gesture=gesture, name=NAMES[gesture], unseen=gesture in unseen, votes=count
                )
                for gesture, count in zip(candidates, votes[now], strict=True)
            ],
            "hands": [
                _hand_row("true", true_joints[now]),
                _hand_row("retrieved", retrieved_joints[now]),
            ],
            "signal": _sample_rows(shown.emg[starts[now] : starts[now] + LENGTH] / amplitude),
            "strip": _sample_rows(_downsample(shown.emg[strip]) / amplitude),
            "windows": windows,
            "poses": _pose_rows(gallery, axes),
        },
        data=[wearer.split.recording.source],
    )
    if settings.pose:
        mistaken = percent(float((answers.predicted == POSED).mean()))
        before = recorded.answers(without_pose, unseen).restricted_to(np.array(fold)).accuracy
        outcome.notes.append(
            f"Your pose is also the answer to {mistaken} of the other gestures' windows. Without "
            f"it, this model gets {percent(before)} over its four unseen gestures."
        )
    if settings.gallery == "all":
        outcome.metrics["seen_among_all"] = answers.restricted_to(
            wearer.split.gesture[wearer.split.train]
        ).accuracy
    return outcome


def _repetition_rows(recording: EmgRecording, window_starts: Labels) -> Labels:
    """List the recording's rows in every repetition that one of the windows opens."""
    starts = set(window_starts.tolist())
    spans = movements(recording.gesture, recording.repetition)
    return np.concatenate([np.arange(s.start, s.stop) for s in spans if s.start in starts])


def _downsample(emg: Array) -> Array:
    """Average neighbouring rows, down to the rate at which the signal is drawn."""
    stride = RATE // STRIP_RATE
    whole_strides = emg[: len(emg) // stride * stride]
    return np.asarray(whole_strides.reshape(-1, stride, emg.shape[1]).mean(1))


def _sample_rows(emg: Array) -> list[EmgSampleRow]:
    return [
        EmgSampleRow(e1=e1, e2=e2, e3=e3, e4=e4, e5=e5, e6=e6, e7=e7, e8=e8, e9=e9, e10=e10)
        for e1, e2, e3, e4, e5, e6, e7, e8, e9, e10 in emg.round(3).tolist()
    ]


def _hand_row(hand: Literal["true", "retrieved"], joints: Array) -> EmgHandRow:
    index, middle, ring, little, thumb_across, thumb = joints.tolist()
    return {
        "hand": hand,
        "index": index,
        "middle": middle,
        "ring": ring,
        "little": little,
        "thumb_across": thumb_across,
        "thumb": thumb,
    }


def _map_axes(gallery: PoseGallery) -> Array:
    """Find the two principal components of the gestures' mean embeddings, as (width, 2)."""
    points = gallery.embeddings.double().numpy()
    means = np.array([points[gallery.gesture == g].mean(0) for g in np.unique(gallery.gesture)])
    centred = means - means.mean(0)
    axes = np.linalg.svd(centred, full_matrices=False).Vh[:2]
    # An SVD's signs are arbitrary, so we put the first gesture on each axis's positive side.
    return np.asarray(axes.T * np.where(axes @ centred[0] < 0, -1, 1))


def _project(embeddings: Tensor, axes: Array) -> Array:
    return np.asarray((embeddings.double().numpy() @ axes).round(3))


def _pose_rows(gallery: PoseGallery, axes: Array) -> list[EmgPoseRow]:
    """Place evenly spaced examples of each gesture on the map."""
    rows = []
    for gesture in np.unique(gallery.gesture).tolist():
        examples = np.flatnonzero(gallery.gesture == gesture)
        drawn = examples[np.linspace(0, len(examples) - 1, POSES_PER_GESTURE).astype(int)]
        places = _project(gallery.embeddings[drawn], axes).tolist()
        rows += [EmgPoseRow(gesture=gesture, x=x, y=y) for x, y in places]
    return rows
