"""What surrounds the tabs: the name, the rows of tabs and the buttons. It is the first HTML."""

from collections.abc import Collection, Iterable

from markupsafe import Markup

from backend.core import catalog
from components.draw.markup import html, join
from components.export import links

# It is inert until its script listens, so that no early click is taken and then lost.
_FRAME = """<div id="pp-app" inert><header class="pp-top"><h1>Paperplay</h1>
<div class="pp-tabs" role="tablist" aria-label="Papers">{top}</div>
<div class="pp-bar"><button class="pp-tool" data-does="choose">Open a result</button>
<input type="file" id="pp-opener" aria-label="A saved result" hidden>
<button class="pp-tool" data-does="project" aria-pressed="false">Projector</button></div></header>
{groups}<p id="pp-resume" hidden><button class="pp-start" data-does="resume">Back to the lesson\
</button></p><section id="pp-editor" aria-label="Your lesson" hidden></section>
<section id="pp-cover" tabindex="-1" aria-label="The lesson" hidden></section>
<div id="pp-pages"></div>
<div id="pp-notices"><p id="pp-offline" class="pp-notice" role="alert" hidden>The server cannot be \
reached. Your work is kept, and the page carries on when the server is back.
<button class="pp-action" data-does="reload">Reload</button></p></div></div>"""

_GROUP = """<div class="pp-tabs pp-group" role="tablist" aria-label="{}" data-tabs="{}" hidden>{}
</div>"""


def _tab(label: str, members: Iterable[str]) -> Markup:
    template = '<button role="tab" data-does="open" data-tabs="{}">{}</button>'
    return html(template, " ".join(members), label)


def _papers(names: Iterable[str]) -> Markup:
    return join(_tab(catalog.paper(name).short, [name]) for name in names)


def write(papers: Collection[str] = catalog.PAPERS) -> Markup:
    """The frame. A group of papers has one tab in the top row, and a row of its own."""
    members = ((heading, [n for n in ns if n in papers]) for heading, ns in catalog.GROUPS.items())
    shown = {heading: names for heading, names in members if names}
    top = (_tab(heading, names) if heading else _papers(names) for heading, names in shown.items())
    groups = (
        html(_GROUP, heading, " ".join(names), _papers(names))
        for heading, names in shown.items()
        if heading
    )
    return html(_FRAME, top=_tab("Home", [links.HOME]) + join(top), groups=join(groups))
