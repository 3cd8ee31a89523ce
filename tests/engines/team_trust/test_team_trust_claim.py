"""The teammates who follow SmolLM2, and the claim check's pairings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from backend.core.contract.results import finish
from backend.core.models import continuations
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.team_trust import comparison, findings, language_teammates, simulation
from backend.engines.team_trust.language_teammates import NAMES
from backend.engines.team_trust.spec import TeamTrustTeamSettings

PROMPTS = list(language_teammates.recorded_prompts())


def winners(prompt):
    """Who was right in each round that a prompt lists, by name."""
    return [[float(name in line) for name in NAMES] for line in prompt.splitlines()[1:-1]]


@given(st.integers(0, 999), st.integers(1, language_teammates.WINDOW))
def test_a_round_gets_the_shares_of_the_prompt_with_its_history(seed, window):
    right = np.random.default_rng(seed).integers(2, size=(5, 6, 4)).astype(float)
    # In place of its shares, each row holds its own number and the name's.
    labelled = np.arange(4.0 * len(PROMPTS)).reshape(-1, 4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language_teammates, "_recorded", lambda: labelled)
        found = language_teammates.shares(right, window).astype(int)
    for team, k in np.ndindex(5, 6):
        (row,) = set(found[team, k] // 4)
        by_name = np.roll(right[team, max(k - window, 0) : k], team, 1)
        assert winners(PROMPTS[row]) == by_name.tolist()
        assert np.roll(found[team, k] % 4, team).tolist() == [0, 1, 2, 3]


@pytest.mark.slow
def test_the_recorded_shares_are_the_models(smollm):
    for row in (0, 9, 200, 3000):
        requests = continuations.encode(smollm, PROMPTS[row], language_teammates.ANSWERS)
        wanted = softmax(continuations.log_probabilities(smollm, requests))
        assert language_teammates._recorded()[row] == pytest.approx(wanted, abs=1e-3)


def test_a_pairings_score_is_that_of_whole_games_whatever_was_scored_before():
    scorer, item = comparison.AttackComparison(), comparison.PAIRINGS.index(("fickle", "language"))
    rows = finish(scorer.measures(ScoreRequest(findings.LEARNED, 5, (0, item))))
    team = TeamTrustTeamSettings(seed=5, teammates="language")
    games = simulation.play(team, comparison.TEAMS, "learned", scorer._fitted("fickle", 5))
    assert rows[1] == [games.late_score] != rows[0]
