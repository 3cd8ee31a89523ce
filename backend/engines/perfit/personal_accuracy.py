"""Scores the methods of the claim check on each user's later items.

An item is a user. The shared stage of a method trains once, on all the users' histories, with the
run's seed. Each user's own stage then trains on their history alone, with their own seed.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from backend.core.contract.results import Progress, Steps
from backend.core.models.language import Scorer
from backend.core.models.tuning import FrozenBlocks
from backend.core.stats import pairing
from backend.core.stats.design import Design, Scores, SeedValues, Weights, mean, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.perfit import baselines, findings, lora, method
from backend.engines.perfit.comparison import USERS_PER_PASS
from backend.engines.perfit.data import PersonalisationTask, UserHistory
from backend.engines.perfit.findings import COLLECTIVE, LORA, PERFIT, PERSONAL, SHARED_LORA
from backend.engines.perfit.lora import LoraClassifier
from backend.engines.perfit.method import EditTraining, LowRankEdit
from backend.engines.perfit.spec import PerfitTrainSettings
from backend.engines.perfit.split_model import SplitDecoder

ACCURACY, MACRO_F1, TESTS, WEIGHTS = range(4)  # the measures of a user
RATE, STRENGTH = "learning rate", "strength"  # the options that are tuned
_TAB = PerfitTrainSettings()
# The personal rank of each method that trains an edit for each user.
RANKS = {PERFIT: _TAB.personal, PERSONAL: _TAB.personal, findings.RANK_1: 1, findings.RANK_16: 16}
_Trained = tuple[Tensor, int]  # the tests' final states, and the weights trained for the user


def on_users(seed: int, users: Mapping[int, UserHistory]) -> Design:
    """The design whose metric is the mean of the users' accuracies."""
    names = [user.name for user in users.values()]
    return Design(seeds=[seed], items=list(users), groups=names, metric=mean_of(ACCURACY))


def pooled_accuracy(scores: Scores, weights: Weights) -> SeedValues:
    """The accuracy when each test counts the same, and not each user."""
    return mean(scores[..., ACCURACY], weights * scores[0, :, TESTS])


def macro_f1(predicted: NDArray[np.intp], wanted: NDArray[np.intp]) -> float:
    """The mean F1 of the labels that are wanted or predicted."""
    labels = np.union1d(predicted, wanted)[:, None]
    said, true = predicted == labels, wanted == labels
    return float(np.mean(2 * (said & true).sum(1) / (said.sum(1) + true.sum(1))))


def _reporting(training: Iterator[None], name: str, steps: int) -> Steps[None]:
    for step, _ in enumerate(training):
        yield Progress(message=f"Training {name}", fraction=step / steps)


class PersonalAccuracy:
    """Trains and tests the methods. `tuning` gives the options that a request does not."""

    def __init__(
        self,
        scorer: Scorer,
        task: PersonalisationTask,
        steps: int,
        contexts: baselines.RetrievedContexts,
        tuning: GridSearch | None,
        lora_rank: int = _TAB.rank,
    ) -> None:
        self._lora_rank = lora_rank
        self._scorer, self._task, self._steps = scorer, task, steps
        self._contexts, self._tuning = contexts, tuning
        self._histories = [user.history for user in task.users]
        self._pooled = [item for history in self._histories for item in history]
        self._pooled_steps = steps * len(task.users) // 2
        self._model = SplitDecoder(scorer.model, _TAB.layer)
        self._frozen = FrozenBlocks(scorer.model, lora.BLOCKS)
        self._collectives: dict[tuple[int, float], LowRankEdit] = {}
        self._edits: dict[tuple[str, int, float, int], list[LowRankEdit]] = {}
        self._shared_loras: dict[tuple[int, float], FrozenBlocks] = {}

    def measures(self, request: ScoreRequest) -> Steps[list[list[float]]]:
        """A row of measures for each user."""
        rows = []
        for user in (self._task.numbered[item] for item in request.items):
            predicted, weights = yield from self._predict(request, user)
            wanted = np.array([item.label for item in user.tests])
            accuracy = float(np.mean(predicted == wanted))
            rows.append([accuracy, macro_f1(predicted, wanted), len(wanted), weights])
        return rows

    def _predict(
        self, request: ScoreRequest, user: UserHistory
    ) -> Steps[tuple[NDArray[np.intp], int]]:
        if request.method == findings.COMMONEST:
            return np.full(len(user.tests), baselines.commonest_label(user)), 0
        states, weights = yield from self._final_states(request, user)
        logits = self._task.labels.logits(states).cpu().numpy()
        if request.method == findings.COUNTED:
            ratios = baselines.label_log_ratios(user.history, self._pooled, logits.shape[1])
            logits, weights = logits + request.options[STRENGTH] * ratios, len(ratios)
        return logits.argmax(-1), weights

    def _final_states(self, request: ScoreRequest, user: UserHistory) -> Steps[_Trained]:
        if request.method in RANKS:
            return (yield from self._personal_edit(request, user))
        if request.method in (SHARED_LORA, LORA):
            return (yield from self._lora(request, user))
        if request.method == findings.RETRIEVAL:
            _, states = yield from self._contexts.of(user)
            return self._model.parts.final_norm(states[:, -1]), 0
        edits = []
        if request.method != findings.UNTRAINED:
            edits = [(yield from self._collective(request))]
        return self._model.final_states([i.prompt for i in user.tests], edits), 0

    def _rate(self, request: ScoreRequest, name: str) -> float:
        """The learning rate of the method `name`: the one on trial, or else its tuned one."""
        if request.method == name and RATE in request.options:
            return request.options[RATE]
        assert self._tuning
        return self._tuning.options(name)[RATE]

    def _training(self, rate: float, steps: int, seed: int) -> EditTraining:
        return EditTraining(self._model, self._task.labels.logits, rate, steps, seed)

    def _collective(self, request: ScoreRequest) -> Steps[LowRankEdit]:
        seed, rate, steps = request.seed, self._rate(request, COLLECTIVE), self._pooled_steps
        if (seed, rate) not in self._collectives:
            edit = self._model.new_edit(_TAB.collective, seed)
            for history in self._histories:
                self._model.states([item.prompt for item in history])  # fills the model's cache
                yield Progress(message="Reading the histories")
            work = method.collective_stage(self._training(rate, steps, seed), edit, self._histories)
            yield from _reporting(work, "the collective edit", steps)
            self._collectives[seed, rate] = edit
        return self._collectives[seed, rate]

    def _personal_edit(self, request: ScoreRequest, user: UserHistory) -> Steps[_Trained]:
        """Users share passes through the model in fixed groups, whoever is asked for."""
        name, rate = request.method, self._rate(request, PERFIT)
        below = [] if name == PERSONAL else [(yield from self._collective(request))]
        group, place = divmod(self._task.users.index(user), USERS_PER_PASS)
        if (key := (name, request.seed, rate, group)) not in self._edits:
            users = self._task.users[group * USERS_PER_PASS :][:USERS_PER_PASS]
            seeds = [own_seed(request.seed, one) for one in users]
            edits = [self._model.new_edit(RANKS[name], seed) for seed in seeds]
            training = self._training(rate, self._steps, request.seed)
            work = method.train_edits(training, edits, [one.history for one in users], below, seeds)
            yield from _reporting(work, f"the edits of “{name}”", self._steps)
            self._edits[key] = edits
        edit = self._edits[key][place]
        states = self._model.final_states([item.prompt for item in user.tests], [*below, edit])
        return states, sum(weight.numel() for weight in edit.parameters())

    def _shared_lora(self, request: ScoreRequest) -> Steps[FrozenBlocks]:
        seed, rate, steps = request.seed, self._rate(request, SHARED_LORA), self._pooled_steps
        if (seed, rate) not in self._shared_loras:
            shared = LoraClassifier(self._frozen, seed, self._lora_rank)
            work = shared.train(self._task.labels, self._pooled, rate, steps, seed)
            yield from _reporting(work, "the shared LoRA", steps)
            self._shared_loras[seed, rate] = shared.merged()
        return self._shared_loras[seed, rate]

    def _lora(self, request: ScoreRequest, user: UserHistory) -> Steps[_Trained]:
        seed, weights = own_seed(request.seed, user), 0
        model = LoraClassifier((yield from self._shared_lora(request)), seed, self._lora_rank)
        if request.method == LORA:  # left untrained, the user's adapter changes nothing
            rate = self._rate(request, LORA)
            work = model.train(self._task.labels, user.history, rate, self._steps, seed)
            yield from _reporting(work, f"the LoRA of {user.name}", self._steps)
            weights = sum(weight.numel() for weight in model.weights)
        with torch.no_grad():
            return model.final_states([item.prompt for item in user.tests]), weights


def own_seed(seed: int, user: UserHistory) -> int:
    """The seed of a user's own stage, which sets its start and its batches under every method."""
    return int(pairing.stream(seed, f"own stage of {user.name}").integers(2**31))
