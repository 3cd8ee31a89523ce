"""What the MoE tab and its notes say."""

import json

import backend
from backend.core import recorded
from backend.engines.moe.spec import PAPER
from components.tabs.moe import latency, quality


def test_one_expert_and_one_token_are_singular(tmp_path):
    (file := tmp_path / "trace.json").write_text(json.dumps({"top_k": 1, "scores": [[1.0]]}))
    result = backend.run("moe.latency", input=file, copies=1)
    assert "The model has only 1 expert, so it uses only 1 device." in result.notes
    assert "The file is one batch of 1 token, whatever Batch size says." in result.notes
    assert "is sent 1 token and drops none." in latency.say(result)
    assert "Replication (1 replica)" in latency.alternatives(result)


def test_the_sentence_says_which_tokens_pay():
    assert "from the last tokens" in latency.say(backend.run("moe.latency", policy="order"))


def test_long_times_have_no_exponent():
    figure = latency.timeline(backend.run("moe.latency", token_us=500_000))
    assert figure.layout.annotations[0].text.startswith("<b>No cap</b>: 98,5")


def test_a_huge_perplexity_is_in_words():
    result = recorded.read(PAPER, "moe.quality")
    ruined = result.model_copy(update={"metrics": result.metrics | {"perplexity": 2.5e9}})
    assert "<b>2.5 billion</b>" in quality.say(ruined)
