"""Copy link: the link to a tab as it stands, with a teacher's options and its QR code."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import gradio as gr
from gradio.components import Component
from markupsafe import Markup

from components.draw.markup import html, join
from components.draw.view import Tab
from components.export import links
from components.page.controls import markup
from components.page.events import SERVER, in_browser

LONGEST_LINK = 8000  # what web servers commonly accept
LONGEST_CODE = 1200  # a denser QR code cannot be scanned from across a room
_LOCAL = ("localhost", "127.0.0.1", "0.0.0.0", "::1")


def _checkbox(name: str, value: str, label: str) -> Markup:
    return html(
        '<label><input type="checkbox" name="{}" value="{}"> {}</label>', name, value, label
    )


def _options(tab: Tab) -> Markup:
    controls = tab.paper.controls
    others = (name for name in controls if name not in tab.controls)
    return html(
        '<div class="pp-ticks">{}{}{}</div><div class="pp-ticks"><b>Hide</b>{}</div>'
        '<details><summary>Hide other settings</summary><div class="pp-ticks">{}</div></details>',
        _checkbox("typed", "1", "Include my typed text"),
        _checkbox("modes", "tour", "Start with the tour"),
        _checkbox("modes", "projector", "Open in projector mode"),
        *(
            join(_checkbox("hide", n, controls[n].label) for n in ns)
            for ns in (tab.controls, others)
        ),
    )


def qr_code(address: str) -> Markup:
    """Draw the address as a QR code, black on white in either theme."""
    import segno

    if len(address) > LONGEST_CODE:
        return html('<p class="pp-small">With this text the link is too long for a QR code.</p>')
    code = segno.make_qr(address, error="l").svg_inline(omitsize=True, light="#fff", svgclass="")
    return html(
        '<button class="pp-qr" data-does="enlarge" aria-label="QR code of the link; press to '
        'enlarge" title="Press to enlarge">{}</button>',
        Markup(code),
    )


def _shown(address: str, typed: bool) -> Markup:
    local = (
        "This address works only on this computer. For a class, start Paperplay with --host "
        "0.0.0.0, open it by this computer's network name, and copy the link again."
    )
    return html(
        '{}<label class="pp-link{}"><b>Link to this view</b><input readonly value="{}"></label>'
        '<p class="pp-small">{}</p>',
        qr_code(address),
        " pp-typed" if typed else "",
        address,
        local if urlsplit(address).hostname in _LOCAL else "",
    )


def place(tab: Tab, copy: gr.Button, controls: Mapping[str, Component], hidden: gr.State) -> None:
    """Place the box that `copy` fills. A link's hidden controls stay hidden in its copies."""
    paper = tab.paper
    with gr.Column(elem_classes="pp-share"):
        box = markup(classes="pp-shared")
        markup(_options(tab))

    def write(asked: str, fixed: dict[str, Any], *sent: Any) -> str:
        options, values = json.loads(asked), dict(zip(controls, sent, strict=True))
        extras = ([*options["hide"], *fixed], options["modes"])
        query = links.write(paper, values, bool(options["typed"]), *extras)
        if len(query) > LONGEST_LINK:
            gr.Warning("The text is too long for a link, and was left out.")
            query = links.write(paper, values, False, *extras)
        return str(_shown(options["base"] + query, bool(paper.user_texts(values))))

    script = f"(_, ...rest) => [paperplay.linkOptions('{paper.id}'), ...rest]"
    inputs = [gr.Textbox(visible=False), hidden, *controls.values()]
    options: dict[str, Any] = SERVER | {"js": script, "trigger_mode": "always_last"}
    written = copy.click(write, inputs, box, **options)
    written.then(inputs=box, **in_browser("(shown) => paperplay.copy(shown)"))
