"""The page's rows of tabs: Home, the first papers, and groups with tabs inside."""

import json
from collections.abc import Sequence
from typing import Any

import gradio as gr

from backend.core import catalog
from backend.core.runtime.runner import Runner
from components.draw.view import Tab
from components.export import links
from components.page import home
from components.page.controls import markup
from components.page.events import in_browser
from components.page.layout import PaperPage


class Navigation:
    """The page's tabs. Creating this object places them all."""

    def __init__(self, tabs: Sequence[Tab], runner: Runner, reopened: gr.State) -> None:
        declared = {tab.paper.id: tab for tab in tabs}
        self.pages: dict[str, PaperPage] = {}
        self._rows: dict[str, gr.Tabs] = {}
        with gr.Tabs(elem_id="pp-tabs") as self.top:
            with gr.Tab("Home", id=links.HOME) as first:
                markup(home.content(tabs), "pp-home")
            for heading, names in catalog.GROUPS.items():
                if not heading:
                    self.pages |= {
                        name: PaperPage(declared[name], runner, reopened) for name in names
                    }
                    continue
                with gr.Tab(heading, id=heading) as group, gr.Tabs(elem_classes="pp-group") as row:
                    own = {
                        name: PaperPage(declared[name], runner, reopened, names[0])
                        for name in names
                    }
                views = json.dumps({name: page.views for name, page in own.items()})
                group.select(**in_browser(f"() => paperplay.entered({views})"))
                self.pages, self._rows[heading] = self.pages | own, row
        first.select(**in_browser(f"() => paperplay.opened('{links.HOME}', [])"))

    @property
    def rows(self) -> list[gr.Tabs]:
        """The rows of tabs, which are the outputs of `to`."""
        return [self.top, *self._rows.values()]

    @property
    def outputs(self) -> list[Any]:
        """The outputs of an event that may open any tab with any settings."""
        controls = (control for page in self.pages.values() for control in page.controls.values())
        return [*self.rows, *controls]

    def to(self, tab: str) -> dict[Any, Any]:
        """The update that opens a tab."""
        heading = next((name for name, papers in catalog.GROUPS.items() if tab in papers), "")
        inner = {self._rows[heading]: gr.Tabs(selected=tab)} if heading else {}
        return {self.top: gr.Tabs(selected=heading or tab)} | inner
