"""HTML in which a user's text stays text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from markupsafe import Markup, escape

from backend.core.contract.settings import Control, Number

MOST_TOKENS = 2000


def html(template: str, /, *args: Any, **kwargs: Any) -> Markup:
    """Fill one of our templates, escaping every value that is not itself markup."""
    return Markup(template).format(*args, **kwargs)


def join(parts: Iterable[str], separator: str = "") -> Markup:
    """Join markup, escaping any plain text among it."""
    return Markup(separator).join(parts)


def titled(title: str, body: Markup) -> Markup:
    """A picture under a heading that matches the charts'."""
    return html('<div class="pp-title">{}</div>{}', title, body)


def folded(title: str, body: Markup) -> Markup:
    """Numbers that stay out of sight until their title is clicked."""
    return html('<details class="pp-numbers"><summary>{}</summary>{}</details>', title, body)


def frames(now: int, **attributes: Sequence[Any]) -> Markup:
    """Attributes with a value for every frame, which `player.js` plays. They start at `now`.

    `text` stands for the element's content, which the caller writes for the first showing.
    """
    current = (html('{}="{}" ', n, v[now]) for n, v in attributes.items() if n != "text")
    return html('{}data-frames="{}"', join(current), json.dumps(attributes, separators=(",", ":")))


def changing_text(now: int, texts: Sequence[str]) -> Markup:
    """A text for every frame, which `player.js` plays. It starts at `now`."""
    return html("<span {}>{}</span>", frames(now, text=texts), texts[now])


def tint(colour: str, strength: float) -> str:
    """A hex colour made transparent, so that text on it is readable in light and in dark mode."""
    return f"{colour}{round(132 * min(max(strength, 0), 1)):02x}"


def coloured_text(tokens: Sequence[tuple[str, str, str]]) -> Markup:
    """Draw running text from triples of token, background colour and tooltip."""
    spans = "".join(  # several times as fast as `html` for each
        f'<span style="background:{escape(colour)}" title="{escape(tip)}">{escape(token)}</span>'
        for token, colour, tip in tokens[:MOST_TOKENS]
    )
    body = html('<div class="pp-text" tabindex="0">{}</div>', Markup(spans))
    if len(tokens) > MOST_TOKENS:
        note = '<p class="pp-small">The first {:,} of {:,} tokens are drawn. JSON has them all.</p>'
        body += html(note, MOST_TOKENS, len(tokens))
    return body


def figures(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """Draw a table of numbers. Each row starts with its name, in a column with no heading."""
    body = join(
        html(
            '<tr><th scope="row">{}</th>{}</tr>', name, join(html("<td>{}</td>", c) for c in cells)
        )
        for name, *cells in rows
    )
    return html(
        '<div class="pp-scroll" tabindex="0"><table class="pp-list pp-figures"><thead><tr><td></td>'
        "{}</tr></thead><tbody>{}</tbody></table></div>",
        join(html("<th>{}</th>", head) for head in heads),
        body,
    )


def scale_key(low: str, high: str, *colours: str) -> Markup:
    """The key to a colour scale."""
    return html(
        '<div class="pp-key">{}<i style="background:linear-gradient(90deg,{})"></i>{}</div>',
        low,
        ",".join(colours),
        high,
    )


def legend(colours: Mapping[str, str], note: str = "") -> Markup:
    """The key to some named colours."""
    keys = (html('<span><i style="background:{1}"></i>{0}</span>', *one) for one in colours.items())
    return html('<div class="pp-legend">{}{}</div>', join(keys), note)


def field(name: str, control: Control, value: float) -> Markup:
    """A numeric setting's control inside a picture, for a box of class `pp-editor`."""
    assert isinstance(control, Number)
    return html(
        '<label title="{0.help}"><span>{0.label}</span><output>{1}</output><input type="{2}" '
        'data-sets name="{3}" min="{0.low}" max="{0.high}" step="{4}" value="{5:.10g}"></label>',
        *(
            control,
            control.written(value) if control.step else "",
            "range" if control.step else "number",
        ),
        *(name, control.step or "any", value),
    )


def duration(seconds: float) -> str:
    """A rough time in words."""
    return f"{max(round(seconds), 1)} s" if seconds < 90 else f"{round(seconds / 60)} min"
