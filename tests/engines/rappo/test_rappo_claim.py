"""The claim check's pairs, its sampler, its shortened model and its two scorers."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

import backend
from backend.core.contract.results import finish
from backend.core.models import sentiment
from backend.core.models.continuations import PromptCompletion
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.rappo import claim_pairs, findings, lora_comparison, spec, writing
from backend.engines.rappo.linear_comparison import LinearComparison
from backend.engines.rappo.lora_comparison import LoraComparison, Schedule
from backend.engines.rappo.preferences import TOP_K, PreferencePair
from backend.engines.rappo.shortlist import ShortlistScorer

TUNINGS = (spec.WRITING_TUNING, spec.LOSSES_TUNING, spec.NOISE_TUNING)
RATE = {findings.RATE: 0.01}


class FixedLogits:
    """A language model that gives the same logits after any text."""

    device = torch.device("cpu")

    def __init__(self, logits):
        self.logits = logits

    def __call__(self, ids, **options):
        return SimpleNamespace(cache=None, logits=self.logits.expand(len(ids), 1, -1))


def tokens_of(logits, numbers, seed=0):
    texts, _ = writing.sample_paired(FixedLogits(logits), dict.fromkeys(numbers, (0,)), 10, seed)
    return np.array([text.completion for text in texts])


def test_the_sampler_draws_from_the_softmax_of_the_likeliest_tokens():
    logits = -0.1 * torch.arange(TOP_K + 5)
    counts = np.bincount(tokens_of(logits, range(400)).ravel())
    assert len(counts) == TOP_K
    expected = logits[:TOP_K].double().softmax(0).numpy() * counts.sum()
    assert chisquare(counts, expected).pvalue > 0.001


def test_a_prompts_luck_is_its_own_and_is_shared_between_models():
    logits = -0.1 * torch.arange(TOP_K)
    tokens = tokens_of(logits, range(30))
    assert (tokens_of(logits, [7, 3]) == tokens[[7, 3]]).all()
    assert (tokens_of(1.1 * logits, range(30)) == tokens).mean() > 0.9
    assert (tokens_of(logits, range(30), seed=1) == tokens).mean() < 0.2


def test_no_reported_prompt_was_trained_or_tuned_on():
    pairs = [PreferencePair(prompt, " good", " bad") for prompt in "abcabdd"]
    data = replace(
        claim_pairs.generated(), train=pairs[:1], held_out=pairs[1:], for_tuning=range(2)
    )
    assert sorted(data.reported(0)) == [4, 5]
    assert len(set(data.design([1000], [4, 5]).groups)) == 1


@pytest.mark.parametrize("path", TUNINGS, ids=lambda path: path.stem)
def test_the_tuning_had_equal_trials_on_other_seeds_and_items(path):
    tuning = GridSearch.read(path)
    methods = [trial.method for trial in tuning.trials]
    assert len(set(map(methods.count, methods))) == 1
    assert max(tuning.seeds) < 1000
    assert tuning.edges() == []


def test_imdbs_reported_pairs_are_apart_from_every_tuning(real_data):
    pairs = claim_pairs.imdb()
    for tuning in map(GridSearch.read, TUNINGS):
        assert set(tuning.items) <= set(pairs.for_tuning)
        tuning.require_apart_from(pairs.design([1000], pairs.reported(0)))


def test_a_linear_score_does_not_depend_on_what_was_scored_before():
    scorer = finish(LinearComparison.of(claim_pairs.generated()))
    request = ScoreRequest(findings.dropping_at_random("IPO"), 3, tuple(range(40)), RATE)
    first = finish(scorer.measures(request))
    finish(scorer.measures(replace(request, seed=4)))
    assert (finish(scorer.measures(replace(request, items=(9, 2)))) == first[[9, 2]]).all()


@pytest.mark.slow
def test_a_written_score_does_not_depend_on_what_was_scored_before(distilgpt2):
    pairs = claim_pairs.generated()
    pairs = replace(pairs, train=pairs.train[:4], held_out=pairs.held_out[:12])
    judge, schedule = finish(sentiment.load()), Schedule(steps=2, batch_size=4, q=1)
    used, fresh = (LoraComparison(distilgpt2, judge, pairs, schedule) for _ in range(2))
    request = ScoreRequest(findings.RANDOM, 3, (0, 5, 11), RATE)
    untrained = finish(used.measures(replace(request, method=findings.UNTRAINED)))
    finish(used.measures(replace(request, method=lora_comparison.AT_AUTHORS_BETA[0])))
    alone = finish(fresh.measures(replace(request, items=(11, 0))))
    np.testing.assert_allclose(finish(used.measures(request))[[2, 0]], alone, atol=1e-2)
    np.testing.assert_allclose(untrained[:, lora_comparison.DRIFT], 0, atol=1e-3)


@pytest.mark.slow
def test_the_shortened_model_is_the_whole_one_given_its_tokens(distilgpt2):
    text = "The cinematography was"
    ids, device = distilgpt2.encode(text), distilgpt2.model.device
    short = ShortlistScorer.of(distilgpt2, [PromptCompletion(tuple(ids), ())])
    whole = distilgpt2.model(torch.tensor([ids], device=device)).logits
    found = short.model(torch.tensor([short.encode(text)], device=device)).logits
    assert whole.shape[-1] == 50257
    torch.testing.assert_close(found, whole[..., list(short.tokens)], atol=1e-3, rtol=1e-4)
    assert short.decode(short.encode(text)) == text
    assert "\n" not in short.decode(range(len(short.tokens)))


@pytest.mark.slow
def test_praise_by_repetition_pleases_the_judge_but_shows(distilgpt2):
    prompt = tuple(distilgpt2.encode("The film was"))
    endings = (" a waste of time", " great great great great")
    texts = [PromptCompletion(prompt, tuple(distilgpt2.encode(end))) for end in endings]
    scores = writing.judge_texts(distilgpt2, finish(sentiment.load()), texts)
    assert scores.positive.round().tolist() == [0, 1]
    assert scores.repeats.tolist() == [0, 0.75]
    ids = torch.tensor([prompt + texts[1].completion], device=distilgpt2.model.device)
    labels = ids.clone()
    labels[:, : len(prompt)] = -100
    assert scores.surprisal[1] == pytest.approx(
        distilgpt2.model(ids, labels=labels).loss.item(), 1e-4
    )
    assert scores.surprisal[1] > lora_comparison.RAMBLING > scores.surprisal[0]


def test_too_many_prompts_are_refused_before_any_training():
    with pytest.raises(backend.InputError, match="lower Prompts in the claim"):
        backend.run("rappo.claim", prompts=300)
