import inspect
import textwrap
from functools import partial
from itertools import islice

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Categorical
from transformers import GPT2Config, GPT2LMHeadModel

from backend.core.contract.results import finish
from backend.core.models import generation, hub
from backend.engines.mgt import manual, prose, tokens
from backend.engines.mgt.detectors import DETECTORS
from backend.engines.mgt.method import CalibrationLayer
from backend.engines.mgt.passages import PassageScorer
from backend.engines.mgt.settings import EXAMPLE
from tests.core.models.test_loading import library_log_p


def tiny(seed):
    torch.manual_seed(seed)
    shape = {"n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.4}
    return GPT2LMHeadModel(
        GPT2Config(vocab_size=50, bos_token_id=0, eos_token_id=0, **shape)
    ).eval()


def test_token_statistics_match_torch(gpt2):
    ids = gpt2.encode(EXAMPLE)[:21]
    stats = tokens.read(gpt2.model, ids)
    logits = gpt2.model(torch.tensor([ids], device=gpt2.model.device)).logits[0, :-1].cpu()
    order = logits.argsort(descending=True).tolist()
    assert float(stats["log_p"].sum()) == pytest.approx(library_log_p(gpt2, ids, 1), abs=1e-3)
    assert stats["rank"].tolist() == [
        row.index(i) + 1 for row, i in zip(order, ids[1:], strict=True)
    ]
    entropy = Categorical(logits=logits).entropy()
    torch.testing.assert_close(-stats["mean"], entropy, atol=1e-3, rtol=0)
    padded = tokens.likelihoods(gpt2.model, [ids[:9], ids])
    torch.testing.assert_close(padded, [stats["log_p"][:8], stats["log_p"]], atol=1e-3, rtol=0)


@pytest.mark.parametrize("threads", [1, 2])
@torch.no_grad()
def test_binoculars_is_perplexity_over_cross_perplexity(threads, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(threads)
    performer, observer, x = tiny(0), tiny(1), torch.arange(5, 45)[None]
    guesses = observer(x).logits[0].softmax(-1)
    cross = torch.nn.functional.cross_entropy(performer(x).logits[0], guesses)
    stats = tokens.read(performer, x[0].tolist(), observer)
    score = DETECTORS["binoculars"].score(stats, CalibrationLayer())
    assert float(score) == pytest.approx(-float(performer(x, labels=x).loss / cross), rel=1e-5)
    shorter = tokens.read(performer, x[0, :17].tolist(), observer)
    torch.testing.assert_close(tokens.truncate(stats, 17), shorter, atol=1e-4, rtol=0)


def test_fast_detectgpt_is_standard_normal_on_the_models_own_samples():
    model = tiny(0)
    ids, log_p = zip(*islice(generation.sample(model, [1], 0, copies=300), 60), strict=True)
    batch = tokens.stack([tokens.read(model, [1, *row]) for row in torch.stack(ids, 1).tolist()])
    torch.testing.assert_close(batch["log_p"].float(), torch.stack(log_p, 1), atol=1e-3, rtol=0)
    scores = DETECTORS["fast-detectgpt"].score(batch, CalibrationLayer())
    assert (float(scores.mean()), float(scores.std())) == pytest.approx((0, 1), abs=0.2)


def test_temperature_zero_is_greedy_and_a_banned_token_is_never_drawn():
    model = tiny(0)
    greedy = [int(token) for token, _ in islice(generation.sample(model, [1, 2], 0, 0), 8)]
    assert (tokens.read(model, [1, 2, *greedy])["rank"][1:] == 1).all()
    draws = generation.sample(model, [1], 0, copies=50, banned=range(40))
    assert min(int(token.min()) for token, _ in islice(draws, 5)) >= 40


@pytest.mark.parametrize("detector", ["detectgpt", "dna-gpt"])
def test_copies_differ_and_are_less_likely_than_a_bland_original(detector):
    scorer = finish(PassageScorer.load(hub.GPT2.name, detector, 0))
    stats = finish(scorer.token_stats(scorer.language_model.encode(EXAMPLE)[:48]))
    means = stats["copies"].nanmean(1)
    assert len(set(means.tolist())) > 5
    assert means.mean() < stats["log_p"].mean()
    assert stats["copies"].shape[1] <= 47
    if detector == "dna-gpt":
        assert (stats["copies"][:, :23] == stats["log_p"][:23]).all()


@given(st.integers(14, 90), st.sampled_from(["\n", "\r\n", "\r", " \n\n\t", "\u00a0"]))
def test_wrapping_changes_nothing(width, ending):
    text = EXAMPLE + " Well-known pre- and post-sleep habits--like tea--are half-true - at best."
    assert prose.normalise(ending.join(textwrap.wrap(text, width))) == prose.normalise(text)


def test_typography_changes_nothing():
    assert prose.normalise("half \ud83d") == "half ?"
    assert (
        prose.normalise("“It’s ﬁne,” she sa\u200bid, hap\u00adpily…")
        == '"It\'s fine," she said, happily...'
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (EXAMPLE, ""),
        (EXAMPLE.upper(), ""),
        (manual.passages()[0], ""),
        (
            "Der Schlaf gehört zu den wichtigsten Dingen im Leben. Wer zu wenig schläft, wird "
            "schneller krank und kann sich am nächsten Tag kaum auf die Arbeit konzentrieren.",
            prose.FOREIGN,
        ),
        (
            "Il sonno è una parte importante della vita, e chi dorme poco si ammala più spesso.",
            prose.FOREIGN,
        ),
        (
            "睡眠是健康生活中最重要的部分之一。它让身体得到休息，也让大脑从压力中恢复。",
            prose.FOREIGN,
        ),
        (inspect.getsource(tokens.read).partition("x = ")[2], prose.NOT_PROSE),
        (" ".join(f"2020-03-{day:02}, {day * 37 % 91}.5" for day in range(30)), prose.NOT_PROSE),
        (
            "Shopping list: apples, bread, butter, washing powder, light bulbs, dog food, stamps, "
            "frozen peas, kitchen towels, orange juice, batteries, birthday candles, toothpaste",
            prose.NOT_PROSE,
        ),
        ("The committee will meet again next week to discuss the report. " * 7, prose.REPETITIVE),
        ("", prose.NOT_PROSE),
    ],
)
def test_only_english_prose_is_judged(text, reason):
    assert prose.reason_to_abstain(prose.normalise(text)) == reason
