"""The claim check's nudged states, and flow's averaged samples."""

from types import SimpleNamespace

import numpy as np
import pytest

from backend.engines.mip import closed_loop, comparison, demonstrations, scene
from backend.engines.mip.comparison import CHANGE, OFF_MANIFOLD, STEEPEST_CHANGE, NudgedStates
from backend.engines.mip.spec import CHUNK


@pytest.fixture(scope="module")
def episodes():
    return comparison.played_episodes(6)


def policy(function):
    return SimpleNamespace(
        action_size=2 * CHUNK, predict=lambda o, steps=0, noise=None: function(o, noise)[None]
    )


def test_played_actions_lead_to_the_next_states(episodes):
    states, actions = episodes[0]
    table = scene.PushTScene(states[0])
    assert len(actions) == len(states)
    assert [table.step(action) for action in actions[:-1]] == pytest.approx(states[1:], abs=1e-6)


def test_held_out_demonstrations_are_not_trained_on(episodes):
    states = NudgedStates(episodes)
    trained = {row.tobytes() for row in states.train.observations}
    held_out = [
        episode
        for episode in episodes
        if demonstrations.pusht_pairs([episode]).observations[0].tobytes() not in trained
    ]
    assert len(held_out) == states.held_out == 2


def test_the_change_follows_a_policys_steepness_and_not_its_offset(episodes):
    states = NudgedStates(episodes)
    gentle = states.measures(policy(lambda o, _: o[:, : 2 * CHUNK]))
    steep = states.measures(policy(lambda o, _: 3 * o[:, : 2 * CHUNK] + 1))
    constant = states.measures(policy(lambda o, _: np.ones((len(o), 2 * CHUNK))))
    assert steep[:, [CHANGE, STEEPEST_CHANGE]] == pytest.approx(3 * gentle[:, :2])
    assert not constant[:, CHANGE].any()
    assert (gentle[:, CHANGE] > 0).all()
    assert (constant[:, OFF_MANIFOLD] > 0).all()


def test_the_mean_of_sixteen_samples_has_a_quarter_of_their_spread():
    noisy, start = policy(lambda _, noise: noise / 100), np.array([[256.0, 256, 100, 100, 0]])
    spreads = [
        closed_loop.roll_out(noisy, start, noise_seed=0, samples=samples)[0]
        .plans[:, 1]
        .std(1)
        .mean()
        for samples in (1, 16)
    ]
    assert spreads[0] / spreads[1] == pytest.approx(4, rel=0.1)
