import functools

import numpy as np
import pytest
import torch

from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from backend.core.stats import pairing
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.prefix_memory import comparison, data, few_shot, findings, train
from backend.engines.prefix_memory.findings import LONG_PREFIX, LORA, MEMORY, PREFIX, UNTRAINED
from backend.engines.prefix_memory.spec import TUNING
from tests.engines.prefix_memory.small import small_llama
from tests.engines.words import said


@pytest.fixture(scope="module")
def small(smollm):
    return language.Scorer(small_llama(len(smollm.tokenizer)), smollm.tokenizer)


@pytest.fixture
def small_in_place_of_smollm2(small, monkeypatch):
    def load(name):
        assert name == hub.SMOLLM2.name
        yield from ()
        return small

    monkeypatch.setattr(language, "load", load)


def run_uncached(name, **settings):
    return finish(execution.execute(Job.create(name, settings)))


def methods_on(scorer):
    draw = functools.partial(data.intents, scorer, 1, tested=6)
    return comparison.HintedMethods(scorer, draw, 2, {PREFIX: [8], UNTRAINED: [8]})


def measured(methods, name, seed=0, items=range(6)):
    return finish(methods.measures(ScoreRequest(name, seed, tuple(items), {few_shot.RATE: 0.01})))


def test_a_score_does_not_depend_on_what_was_scored_before(small):
    used, names = methods_on(small), (MEMORY, PREFIX, findings.RANDOM_PREFIX, LORA)
    measured(used, MEMORY, seed=1)
    in_turn = [measured(used, name) for name in names]
    for name, scores in reversed(list(zip(names, in_turn, strict=True))):
        np.testing.assert_array_equal(measured(methods_on(small), name), scores)
    np.testing.assert_allclose(measured(used, PREFIX, items=[4]), in_turn[1][[4]], atol=1e-5)


def test_the_measures_are_those_of_the_whole_text_read_at_once(small):
    methods = methods_on(small)
    task, rows = methods.task(0), measured(methods, UNTRAINED).reshape(6, 2, comparison.MEASURES)
    hint = small.encode(few_shot.instruction(task))
    for example, by_length in zip(task.test, rows, strict=True):
        for filler, row in zip(([], data.filler(small)[:8]), by_length, strict=True):
            logits = small.model(torch.tensor([[*hint, *filler, *example.prompt]])).logits
            chances = logits[0, -1, task.labels.tokens].softmax(0)
            wanted = [float(chances.argmax() == example.label), float(chances[example.label]), 0]
            assert row.tolist() == pytest.approx(wanted, abs=1e-4)


def test_every_method_reads_the_same_hint_and_none_changes_it(small):
    task = data.intents(small, 1, 0)
    hint = few_shot.hint_of(small, task)
    for tuner in few_shot.new_tuners(small, task, 0, hint=hint.clone()).values():
        list(few_shot.train(tuner, task, 0.1, 2, 0, few_shot.EQUAL_HINTS))
        assert torch.equal(tuner.past[: len(hint)], hint)


def test_the_kept_tuning_is_the_grid_of_equal_trials_with_no_best_at_an_edge():
    tuning = GridSearch.read(TUNING)
    for name, rates in train.LEARNING_RATES.items():
        tried = [trial.options[few_shot.RATE] for trial in tuning.trials if trial.method == name]
        assert tried == list(rates)
    assert len(set(map(len, train.LEARNING_RATES.values()))) == 1
    assert tuning.edges() == []


@pytest.mark.slow
def test_no_reported_request_was_used_in_tuning(small, real_data):
    tuned = [comparison.banking_task(small, s, tuning=True) for s in GridSearch.read(TUNING).seeds]
    used = {example.text for task in tuned for example in (*task.train, *task.test)}
    for seed in pairing.seeds(0, 10):
        task = comparison.banking_task(small, seed)
        assert len(task.test) == comparison.TESTED
        assert not {e.text for e in task.test} & (used | {e.text for e in task.train})


@pytest.mark.slow
@pytest.mark.usefixtures("small_in_place_of_smollm2", "real_data")
def test_the_full_checks_effects_are_the_differences_in_its_tables():
    result = run_uncached("prefix-memory.claim", size="full", items=2, training=1, seed=7)
    beats, as_good, fades = result.claims
    mean = {row["method"]: row["value"] for row in result.tables["methods"]}
    assert beats.effect == pytest.approx(mean[MEMORY] - mean[beats.baseline])
    assert as_good.effect == pytest.approx(mean[MEMORY] - mean[LORA])
    fading = {(row["method"], row["filler"]): row for row in result.tables["fading"]}
    shares = [fading[PREFIX, filler]["prefix_share"] for filler in (0, 256)]
    assert fades.effect == pytest.approx(shares[0] - shares[1])
    effects = {(r["finding"], r["change"]): r["effect"] for r in result.tables["sensitivity"]}
    after = fading[MEMORY, 256]["accuracy"] - fading[LORA, 256]["accuracy"]
    assert effects[as_good.id, "after 256 tokens of filler"] == pytest.approx(after)
    assert {(beats.id, f"against “{name}”") for name in (LONG_PREFIX, UNTRAINED)} <= set(effects)


@pytest.mark.usefixtures("small_in_place_of_smollm2")
def test_the_training_on_smollm2_says_what_every_method_reads():
    result = run_uncached("prefix-memory.train", model=hub.SMOLLM2.name, steps=1, shots=13)
    assert "Every method first reads: “Name the intent of each query: alarm," in result.notes[-1]
    assert "SmolLM2 135M with the list of labels" in said(result)
    assert all(result.tables[name] for name in ("filler", "spectra", "answers", "files"))


@pytest.mark.slow
def test_the_numbers_of_weights_on_smollm2(smollm):
    tuners = few_shot.new_tuners(smollm, data.intents(smollm, 1, 0), 0, 96, "random")
    counts = {name: sum(w.numel() for w in tuner.weights) for name, tuner in tuners.items()}
    assert counts == {MEMORY: 1_105_920, PREFIX: 1_105_920, LORA: 921_600}
