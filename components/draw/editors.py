"""Controls that edit settings in a shape of their own. `editors.js` makes them work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from components.draw.markup import html, join

_TRIANGLE = """<div class="pp-triangle" data-edits="{names}" data-besides="{besides}">\
<div class="pp-name">{label}</div>
<p class="pp-help">{help}</p>{corners}<div class="pp-triangle-area" tabindex="0" \
role="application" aria-label="{label}: move the point with the arrow keys" style="{tints}">\
<i class="pp-handle"></i></div></div>"""


@dataclass(frozen=True)
class WordChip:
    """A word of a prompt. Words of one `slot` rule each other out, and one may `belong` to another.

    The prompt is written as "a ADJECTIVE NOUN with DETAIL and DETAIL".
    """

    word: str
    slot: str
    role: Literal["adjective", "noun", "detail"]
    spellings: Sequence[str]
    belongs: str = ""


def triangle(
    label: str, help: str, corners: Mapping[str, tuple[str, str]], besides: Sequence[str] = ()
) -> Markup:
    """A point that sets three weights, each given with its label and its colour, the top first.

    They divide what is left by the shares in the settings `besides`.
    """
    buttons = join(
        html('<button data-corner="{}">{} <span></span></button>', i, name)
        for i, (name, _) in enumerate(corners.values())
    )
    tints = ";".join(f"--corner-{i}:{colour}" for i, (_, colour) in enumerate(corners.values()))
    return html(
        _TRIANGLE,
        names=" ".join(corners),
        besides=" ".join(besides),
        label=label,
        help=help,
        corners=buttons,
        tints=tints,
    )


def chips(setting: str, words: Sequence[WordChip]) -> Markup:
    """Buttons that put words into a text setting, and take them out."""
    buttons = join(
        html(
            '<button value="{0.word}" data-slot="{0.slot}" data-role="{0.role}" '
            'data-belongs="{0.belongs}" data-spellings="{1}">{0.word}</button>',
            *(chip, "|".join(chip.spellings)),
        )
        for chip in words
    )
    box = (
        '<div class="pp-word-chips" data-edits="{}" role="group" aria-label="Known words">{}</div>'
    )
    return html(box, setting, buttons)
