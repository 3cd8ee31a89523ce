"""What Diffusion Blend's tab and errors say."""

import pytest

import backend
from backend.core import recorded
from backend.engines.diffusion_blend.spec import PAPER
from components.tabs.diffusion_blend import images, strip


def with_metrics(experiment, **metrics):
    result = recorded.read(PAPER, f"diffusion-blend.{experiment}")
    return result.model_copy(update={"metrics": result.metrics | metrics})


def test_errors_use_the_words_on_the_controls():
    with pytest.raises(backend.InputError, match=r"DB-MPA-LS cannot .* Blending method to DB-MPA"):
        backend.run("diffusion-blend.images", method="ls", strength=1.5)
    with pytest.raises(backend.InputError, match="Vivid colour, Smooth shapes, Vehicles"):
        backend.run("diffusion-blend.plane", vivid=0, smooth=0)


def test_a_tiny_loss_has_no_sign():
    assert "smooth shapes by <b>0.0</b>" in strip.say(with_metrics("strip", smooth_change=-0.001))
    assert "→ <b>0.0</b>" in images.scored_gallery(with_metrics("images", blend_vehicle=-0.001))


def test_the_sentence_names_the_reward_that_rose_and_the_one_that_fell():
    assert "gains 1.3 on vivid colour, but loses 0.3 on vehicles." in images.say(
        with_metrics("images")
    )


def test_a_blend_that_changes_nothing_earns_the_same():
    same = dict.fromkeys(recorded.read(PAPER, "diffusion-blend.images").metrics, 0.5)
    assert images.say(with_metrics("images", **same)) == (
        "The blend earns <b>the same weighted reward</b> as the base model."
    )
