"""What the MoE tab and its notes say."""

import json
import re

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


def test_replication_says_what_the_copies_take_off_the_busiest_device():
    result = backend.run("moe.latency", policy="replicate")
    before, after = (max(row[k] for row in result.tables["devices"]) for k in ("before", "after"))
    assert after < before
    assert f"works on {after} tokens in place of {before}." in latency.say(result)
    alone = backend.run("moe.latency", policy="replicate", devices=1)
    assert "copies share" not in latency.say(alone)


def test_the_strip_shows_that_the_last_tokens_pay_for_order():
    drawn = latency.token_drops(backend.run("moe.latency", policy="order"))
    strip = re.search(r"90deg,(.*?)\)\"", drawn)[1]
    opacities = [int(digits, 16) for digits in re.findall(r"#\w{6}(\w\w) ", strip)]
    assert opacities[0] == 0
    assert opacities[-1] > 100
