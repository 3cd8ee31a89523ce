"""Home: what this is, a short route through it, a card for each paper, and the scoreboard."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from backend.core import catalog
from backend.core.contract.lesson import Lesson
from components.draw.markup import html, join
from components.draw.view import Tab
from components.export import links, scoreboard
from components.page import lessons

# (paper, preset, what to look for)
ROUTE = (
    ("diffusion-blend", "Make them happy", "Drag one point, and see glum critters cheer up."),
    ("npsq", "Plant a long, fluent choice", "See a standard exam score fall for nonsense."),
    ("moe", "No slack at all", "Stop one busy expert from keeping 31 others waiting."),
)
_IN_THE_BROWSER = (
    "In this edition the small views are computed in your browser, and those that need a model "
    "play recorded results."
)


def _stop(name: str, label: str, teaser: str) -> Markup:
    paper = catalog.paper(name)
    preset = next(preset for preset in paper.presets if preset.label == label)
    query = links.write(paper, preset.values)
    return html('<li><a href="{}"><b>{}</b><span>{}</span></a></li>', query, paper.short, teaser)


def _card(tab: Tab) -> Markup:
    return html(
        '<a class="pp-card" href="?tab={}"><svg viewBox="0 0 240 110" aria-hidden="true">{}</svg>'
        "<div><b>{}</b><span>{}</span></div></a>",
        *(tab.paper.id, tab.card, tab.paper.short, tab.paper.question),
    )


def content(tabs: Sequence[Tab], served: Mapping[str, Lesson], is_static: bool = False) -> Markup:
    """The whole of Home."""
    route = join(_stop(*stop) for stop in ROUTE if any(tab.paper.id == stop[0] for tab in tabs))
    return html(
        "<h2>Research papers you can play with</h2>"
        "<p>Each tab runs the method of one paper from ICLR 2026, a machine-learning conference. "
        "Move a control and watch it respond. Then see whether the paper's claim survives at "
        'laptop scale. {}</p>{}{}<h3>{}</h3><div class="pp-cards">{}</div>{}',
        _IN_THE_BROWSER if is_static else "",
        route and html('<h3>Have three minutes?</h3><ol class="pp-route">{}</ol>', route),
        lessons.on_home(served),
        f"All {len(tabs)} papers" if len(tabs) > 1 else "The paper",
        join(map(_card, tabs)),
        scoreboard.section([tab.paper for tab in tabs]),
    )
