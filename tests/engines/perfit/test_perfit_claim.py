from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score

import backend
from backend.core.contract.results import finish
from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.perfit import baselines, data, findings, geometry, lora, spec
from backend.engines.perfit.personal_accuracy import WEIGHTS, PersonalAccuracy, macro_f1, own_seed

PROMPTS = [(1, 2, 3), (4, 9), (5, 6, 7, 8)]


def test_the_packed_lora_is_the_padded_one(tiny_gpt2):
    frozen = FrozenBlocks(tiny_gpt2, 2)
    packed = lora.LoraClassifier(frozen, 0)
    padded = LoraModel(frozen, 0)
    history = [data.HistoryItem("", prompt, i) for i, prompt in enumerate(PROMPTS * 3)]
    list(packed.train(SimpleNamespace(logits=lambda states: states), history, 0.05, 3, seed=0))
    before = padded.hidden([PromptCompletion(prompt, (0,)) for prompt in PROMPTS])
    for ours, theirs in zip(packed.weights, padded.weights, strict=True):
        theirs.data.copy_(ours)
    wanted = padded.hidden([PromptCompletion(prompt, (0,)) for prompt in PROMPTS])
    assert not torch.allclose(before, wanted, atol=1e-2)
    for model in (packed, lora.LoraClassifier(packed.merged(), 1)):
        found = model.final_states(PROMPTS)
        torch.testing.assert_close(found, wanted[range(3), [2, 1, 3]], atol=1e-4, rtol=1e-4)


@given(st.integers(0, 99), st.integers(4, 9))
def test_the_held_out_share_is_pcas_and_ignores_a_common_shift(seed, users):
    shifts = np.random.default_rng(seed).normal(size=(users, 12))
    fitted = PCA(users - 2).fit(shifts[1:])
    wanted = (fitted.transform(shifts[:1])[0] ** 2).cumsum() / sum((shifts[0] - fitted.mean_) ** 2)
    found = geometry.held_out(3 * shifts + 5, 0, 10, centred=True)
    assert found == pytest.approx(np.pad(wanted, (0, 12 - users), "edge"))


def test_macro_f1_is_scikit_learns():
    predicted, wanted = np.array([[0, 0, 1, 3, 3, 1], [0, 1, 1, 2, 3, 1]])
    assert macro_f1(predicted, wanted) == pytest.approx(
        f1_score(wanted, predicted, average="macro")
    )


def test_label_counts_turn_everyones_prior_into_the_users():
    own, others = ([data.HistoryItem("", (), label) for label in ls] for ls in ([0] * 3, [1] * 4))
    usual = np.array([4, 5, 1]) / 10
    adapted = usual * np.exp(baselines.label_log_ratios(own, own + others, 3))
    assert adapted == pytest.approx([3.4 / 4, 0.5 / 4, 0.1 / 4])


def test_no_reported_writer_was_tuned_on_and_each_has_a_seed(distilgpt2, real_data):
    task = data.news(distilgpt2, 99, 1, 1)
    assert len({own_seed(1000, user) for user in task.users}) == spec.REPORTED_WRITERS
    for path in (spec.SHARED_TUNING, spec.PERSONAL_TUNING):
        tuning = GridSearch.read(path)
        assert sorted([*tuning.items, *task.numbered]) == list(range(53))
        assert not tuning.edges()


def test_too_many_writers_are_refused():
    with pytest.raises(backend.InputError, match="Only 40 writers"):
        backend.run("perfit.claim", size="full", items=41)


@pytest.mark.slow
def test_a_users_score_does_not_depend_on_what_was_scored_before(distilgpt2):
    task = data.simulated(distilgpt2, 2, 8, 0)
    contexts = baselines.RetrievedContexts(distilgpt2, task.labels)
    tuning = GridSearch.read(spec.SHARED_TUNING)
    used, fresh = (PersonalAccuracy(distilgpt2, task, 2, contexts, tuning) for _ in range(2))
    weights = {}
    for name in (findings.PERFIT, findings.LORA):
        options = {"learning rate": 0.01}
        _, second = finish(used.measures(ScoreRequest(name, 0, (0, 1), options)))
        assert [second] == finish(fresh.measures(ScoreRequest(name, 0, (1,), options)))
        weights[name] = second[WEIGHTS]
    # r·(2d + 1) for an edit, and r·(inputs + outputs) for each layer that has an adapter
    assert list(weights.values()) == [4 * 1537, 3 * 8 * (3072 + 1536 + 3840)]
