"""Scores the methods of the claim check in the paper's setting: trained on some people, and
tested on others.

An item is a person. A seed decides the models' start, their batches, and which fold of gestures is
unseen. A new person's features are scaled by their own training repetitions, with no labels.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from backend.core.contract.results import Progress, Steps
from backend.core.stats.design import Design, mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.emg import baselines, evaluation, findings, method, simulator, sources, weights
from backend.engines.emg.baselines import RegressionData
from backend.engines.emg.evaluation import GroupPredictions
from backend.engines.emg.features import EmgPosePairs, WindowFeatures
from backend.engines.emg.networks import PatchEncoder
from backend.engines.emg.protocol import split_recording
from backend.engines.emg.recording import EmgRecording
from backend.engines.emg.spec import FOLDS, STEPS, TUNING_PEOPLE

SEEN, UNSEEN, UNSEEN_AMONG_ALL = range(3)  # the measures of a person
SIMULATED_TRAINING_PEOPLE = (1, 2, 3)
_EMBRIDGE = replace(method.EMBRIDGE, queries=16)
ABLATIONS = {
    "No Q-Former": replace(_EMBRIDGE, qformer=False),
    "No MPRL": replace(_EMBRIDGE, mprl=False),
    "No CASCLe": replace(_EMBRIDGE, cascle=False),
    "InfoNCE alone": replace(_EMBRIDGE, mprl=False, cascle=False),
}
_NETWORKS = ABLATIONS | {
    findings.EMBRIDGE: _EMBRIDGE,
    findings.UNALIGNED: _EMBRIDGE,
    findings.CPEP: baselines.CPEP,
}
# For context: the shipped models once they have learned from the new person, as in the tab.
ADAPTED = {
    "EMBridge, pre-trained and adapted": ("embridge", method.EMBRIDGE),
    "CPEP, pre-trained and adapted": ("cpep", baselines.CPEP),
}
OWN_RIDGE, LDA = "Ridge regression, fitted to the person", "LDA, given labelled EMG"
_FITTED_TO_THE_PERSON = {OWN_RIDGE: baselines.ridge, LDA: baselines.lda}


def on_people(seeds: Sequence[int], people: Sequence[int], spare: Sequence[int] = ()) -> Design:
    """The design whose metric is the accuracy on unseen gestures."""
    groups = [f"person {person}" for person in people]
    return Design(
        seeds=seeds, items=people, spare_seeds=spare, groups=groups, metric=mean_of(UNSEEN)
    )


def _reporting(losses: Iterator[float], name: str) -> Steps[None]:
    for step, _ in enumerate(losses):
        if step % 10 == 0:
            yield Progress(message=f"Aligning {name}")


class AcrossPeople:
    """Trains on NinaPro's tuning people if `real`, and else on simulated ones."""

    def __init__(self, real: bool, steps: int) -> None:
        self._real, self._steps = real, steps
        self._recordings: dict[int, EmgRecording] = {}
        self._encoders: dict[tuple[int, ...], tuple[PatchEncoder, PatchEncoder]] = {}
        self._features = functools.cache(self._compute_features)
        self._regression_data = functools.cache(self._compute_regression_data)

    def accuracies(self, request: ScoreRequest) -> Steps[list[list[float]]]:
        """Each person's three accuracies, in the order of the measures."""
        fold = FOLDS[request.seed % len(FOLDS)]
        everyone = TUNING_PEOPLE if self._real else SIMULATED_TRAINING_PEOPLE
        training = [person for person in everyone if person not in request.items]
        yield from self._read([*training, *request.items])
        tested = [self._features(person, fold) for person in request.items]
        if request.method in _NETWORKS:
            predictions = yield from self._network(request, training, fold)
        elif request.method in findings.RIDGES:
            data = functools.partial(self._regression_data, fold=fold, name=request.method)
            ridge = baselines.fit_ridge(list(map(data, training)), request.options["penalty"])
            predictions = [data(person).retrieve(ridge) for person in request.items]
        elif baseline := _FITTED_TO_THE_PERSON.get(request.method):
            predictions = [baseline(person.split) for person in tested]
        else:
            predictions = yield from self._adapted(request, tested, fold)
        scored = map(evaluation.accuracies, (person.split for person in tested), predictions)
        return [[one["seen"], one["unseen"], one["unseen_among_all"]] for one in scored]

    def _read(self, people: Sequence[int]) -> Steps[None]:
        for person in people:
            if person not in self._recordings:
                yield Progress(message=f"Reading person {person}")
                self._recordings[person] = (
                    (yield from sources.read_ninapro(person))
                    if self._real
                    else simulator.SimulatedForearm(person).record()
                )

    def _compute_features(self, person: int, fold: tuple[int, ...]) -> WindowFeatures:
        return WindowFeatures.of(split_recording(self._recordings[person], fold))

    def _compute_regression_data(
        self, person: int, fold: tuple[int, ...], name: str
    ) -> RegressionData:
        features = self._features(person, fold)
        if name == findings.MATCHED_RIDGE:
            return RegressionData.matched(features)
        return RegressionData.classic(features.split)

    def _network(
        self, request: ScoreRequest, training: list[int], fold: tuple[int, ...]
    ) -> Steps[list[GroupPredictions]]:
        """Train a network. Those that share a seed start from the same pre-trained encoders."""
        seed, parts = request.seed, _NETWORKS[request.method]
        pairs = EmgPosePairs.pooled([self._features(person, fold).pairs for person in training])
        if (key := (seed, *training)) not in self._encoders:
            self._encoders[key] = yield from method.pretrain_encoders(pairs, self._steps, seed)
        model = method.build_model(self._encoders[key], parts, seed)
        if request.method != findings.UNALIGNED:
            rate = request.options["learning rate"]
            losses = method.align(model, pairs, parts, self._steps, seed, rate)
            yield from _reporting(losses, request.method)
        return [evaluation.zero_shot(self._features(one, fold), model) for one in request.items]

    def _adapted(
        self, request: ScoreRequest, tested: list[WindowFeatures], fold: tuple[int, ...]
    ) -> Steps[list[GroupPredictions]]:
        (name, parts), predictions = ADAPTED[request.method], []
        for person in tested:
            model = weights.load(name, fold)
            losses = method.align(model, person.pairs, parts, min(self._steps, STEPS), request.seed)
            yield from _reporting(losses, request.method)
            predictions.append(evaluation.zero_shot(person, model))
        return predictions
