"""The page's Gradio widgets: a control for each declared setting, buttons and HTML."""

from typing import Any

import gradio as gr
from gradio.components import Component

from backend.core.contract import config
from backend.core.contract.settings import Choice, Control, Number, Saved, Text

MAX_RADIO_BUTTONS = 8  # more options than this fold into a menu


def build(control: Control, default: Any, elem_id: str) -> Component:
    """The control, not yet placed on the page."""
    common: dict[str, Any] = {
        "value": default,
        "label": control.label,
        "info": control.help,
        "elem_id": elem_id,
        "interactive": True,
        "render": False,
    }
    if isinstance(control, Number) and control.step:
        return gr.Slider(control.low, control.high, step=control.step, buttons=[], **common)
    if isinstance(control, Number):
        common["info"] += f" Up to {control.high:,}."
        return gr.Number(**common)
    if isinstance(control, Choice):
        options = [(label, value) for value, label in control.options.items()]
        if len(options) <= MAX_RADIO_BUTTONS:
            return gr.Radio(options, **common)
        return gr.Dropdown(options, filterable=False, **common)
    if isinstance(control, Text):
        if control.lines > 1 and not isinstance(control, Saved):
            common["info"] += f" Up to {config.CHARACTERS}."
        return gr.Textbox(lines=control.lines, max_lines=control.lines, **common)
    return gr.Checkbox(**common)


def button(text: str, classes: str = "pp-tool", **options: Any) -> gr.Button:
    """A small button, as wide as its text."""
    return gr.Button(text, size="sm", scale=0, min_width=0, elem_classes=classes, **options)


def markup(value: str = "", classes: str = "") -> gr.HTML:
    """A piece of our own HTML."""
    return gr.HTML(
        str(value), elem_classes=classes.split(), js_on_load=None, apply_default_css=False
    )
