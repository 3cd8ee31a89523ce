"""Draws `diffusion-blend.own`: the pictures of the operator's own adapters."""

from markupsafe import Markup

from backend.core.contract.numerals import percent
from backend.engines.diffusion_blend.outputs import OwnResult
from components.draw.markup import html
from components.tabs.diffusion_blend.galleries import gallery


def pictures(result: OwnResult) -> Markup:
    """The base model's pictures over the blend's."""
    return gallery(result.tables["images"])


def say(result: OwnResult) -> Markup:
    """How far the operator's adapters moved the picture."""
    if result.metrics["drift"] is None:
        return html("the blend is done. The base model comes next.")
    text = "The blend's pixels differ from the base model's by <b>{}</b> of their range."
    return html(text, percent(result.metrics["drift"], 1))
