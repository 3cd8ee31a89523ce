"""What Team trust's tab says, and which settings a file makes void."""

import backend
from backend.core import recorded
from backend.engines.team_trust.spec import PAPER
from components.tabs.team_trust import study, watch


def test_the_sentence_gives_the_influence_that_the_chart_shows():
    result = backend.run("team-trust.watch", assistant="wrong")
    assert f"gets {result.metrics['share']:.0%} of the influence" in watch.say(result)


def test_a_tiny_cost_has_no_sign_and_one_round_is_singular():
    result = recorded.read(PAPER, "team-trust.study")
    alarm = result.tables["defences"][0] | {"cost": -1e-6, "delay": 1.0}
    table = study.defences(result.model_copy(update={"tables": {"defences": [alarm]}}))
    assert "<td>0.0</td>" in table
    assert "It takes 1 round." in table


def test_logs_make_the_simulated_teams_settings_void():
    other = {"teammates": "cognitive", "harshness": 8, "memory": 0.1, "skill": 0.8, "teams": 2}
    assert set(other) == set(PAPER.experiment("study").input.replaces)
    file = PAPER.assets / "template.csv"
    usual, changed = (backend.run("team-trust.study", input=file, **s) for s in ({}, other))
    assert usual.tables == changed.tables
