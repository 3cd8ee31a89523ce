"""One module per paper, named like its engine, that declares a `TAB`."""

from importlib import import_module

from backend.core import catalog
from components.draw.view import Tab


def tab_of(paper: str) -> Tab:
    """The tab of the paper with this id."""
    declared: Tab = import_module(f"{__name__}.{catalog.paper(paper).id.replace('-', '_')}").TAB
    return declared


def tabs() -> list[Tab]:
    """Every paper's tab, in the page's order."""
    return [tab_of(name) for name in catalog.PAPERS]
