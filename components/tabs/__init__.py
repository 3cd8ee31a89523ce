"""One module per paper, named like its engine, that declares a `TAB`."""

from importlib import import_module

from backend.core import catalog
from components.draw.view import Tab


def tabs() -> list[Tab]:
    """Every paper's tab, in the page's order."""
    return [import_module(f"{__name__}.{name.replace('-', '_')}").TAB for name in catalog.PAPERS]
