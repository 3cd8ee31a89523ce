"""Home: what this is, a short route through it, a card for each paper, and the scoreboard."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from backend.core import catalog
from backend.core.contract.lesson import Lesson
from components.draw.markup import html, join
from components.draw.view import Tab
from components.export import links, scoreboard
from components.page import lessons, resources

# (paper, preset, what to look for)
ROUTE = (
    ("diffusion-blend", "Make them happy", "See glum critters cheer up. Then drag the point."),
    (
        "npsq",
        "Plant a long, fluent choice",
        "See a standard exam score pick a planted, irrelevant answer.",
    ),
    ("moe", "No slack at all", "Cap the busy experts that keep the others waiting."),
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


def _demos(tabs: Sequence[Tab]) -> Markup:
    """The moving picture, if the tabs in it are here. Folding it away stops the motion."""
    if not set(catalog.GROUPS[""]) <= {tab.paper.id for tab in tabs}:
        return Markup()
    return html(
        '<details class="pp-demos" open><summary>The first six tabs, as recorded</summary>'
        '<a href="?tab={}"><img src="{}" width="1024" height="560" loading="lazy" alt="Six tabs '
        'in turn, as their presets are pressed. Open the first."></a></details>',
        catalog.GROUPS[""][0],
        resources.moving_picture()[0],
    )


def content(tabs: Sequence[Tab], served: Mapping[str, Lesson], is_static: bool = False) -> Markup:
    """The whole of Home."""
    route = join(_stop(*stop) for stop in ROUTE if any(tab.paper.id == stop[0] for tab in tabs))
    return html(
        '<div class="pp-welcome"><div><h2>Research papers you can play with</h2>'
        "<p>Each tab runs the method of one paper from ICLR 2026, a machine-learning conference. "
        "Move a control and watch it respond. Then see whether the paper's claim survives at "
        'laptop scale. {}</p>{}</div>{}</div>{}<h3>{}</h3><div class="pp-cards">{}</div>{}',
        _IN_THE_BROWSER if is_static else "",
        route and html('<h3>Have three minutes?</h3><ol class="pp-route">{}</ol>', route),
        _demos(tabs),
        lessons.on_home(served),
        f"All {len(tabs)} papers" if len(tabs) > 1 else "The paper",
        join(map(_card, tabs)),
        scoreboard.section([tab.paper for tab in tabs]),
    )
