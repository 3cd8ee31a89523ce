"""Lays out one paper's tab, in the order that all tabs share."""

import functools
from collections.abc import Iterable

import gradio as gr

from backend.core.contract import config
from backend.core.contract.paper import Input
from backend.core.contract.settings import READER_SETTINGS, Saved
from backend.core.runtime.runner import Runner
from components.draw import claims
from components.draw.markup import html
from components.draw.view import Tab, View
from components.page import controls, lessons, sharing, tours
from components.page.block import ViewBlock
from components.page.controls import button, markup
from components.page.events import SERVER, in_browser
from components.page.setters import Setters


class PaperPage:
    """One paper's tab, placed as it is created. `group` is the id of its group's first paper."""

    def __init__(self, tab: Tab, runner: Runner, reopened: gr.State, group: str = "") -> None:
        self.tab, self.paper, self._runner = tab, tab.paper, runner
        self.controls = {
            name: controls.build(control, self.paper.defaults[name], f"{self.paper.id}-{name}")
            for name, control in self.paper.controls.items()
        }
        self._lesson = lessons.sections(self.paper)
        self._blocks: list[ViewBlock] = []
        self._files: dict[Input | None, gr.File] = {}
        with gr.Tab(self.paper.short, id=self.paper.id, elem_id=f"tab-{self.paper.id}") as item:
            self._main()
            for section in tab.sections:
                heading = html("<h3>{}</h3><p>{}</p>", section.title, section.intro)
                self._section(heading, section.view, section.controls, section.follows)
            self._section(claims.heading(tab), claims.view(tab), ("size",), claim=True)
            self._folded()
            self._setters.wire(self._files.values(), reopened)
            for block in self._blocks:
                block.wire(self.controls, self._files, reopened)
        self.views = [block.id for block in self._blocks]
        script = f"() => paperplay.opened('{self.paper.id}', {self.views}, '{group}')"
        item.select(**in_browser(script))

    def _place(self, names: Iterable[str]) -> None:
        for name in names:
            self.controls[name].render()
            if isinstance(self.paper.controls[name], Saved):
                self._setters.offer_file(name)

    def _main(self) -> None:
        head = html('<h2>{}</h2><p class="pp-intro">{}</p>', self.paper.question, self.tab.intro)
        tour = self.paper.tour
        markup(tours.START + head + tours.steps(tour) if tour else head, "pp-head")
        with gr.Row(elem_classes="pp-main"):
            with gr.Column(scale=0, min_width=300, elem_classes="pp-controls"):
                self._place(self.tab.controls)
            with gr.Column(min_width=300), gr.Row():
                self._blocks += [ViewBlock(view, self._runner, True) for view in self.tab.views]
        with gr.Row(elem_classes="pp-try"):
            self._setters = Setters(self.tab, self.controls, self._runner)
            copy = button("Copy link", "pp-copy")
        self.hidden = self._setters.hidden
        sharing.place(self.tab, copy, self.controls, self.hidden)
        for block in self._blocks:
            block.place_more()

    def _section(
        self,
        heading: str,
        view: View,
        names: Iterable[str],
        follows: bool = False,
        claim: bool = False,
    ) -> None:
        with gr.Column(elem_classes="pp-section"):
            markup(heading, "pp-prose")
            with gr.Row(elem_classes="pp-main"):
                with gr.Column(scale=0, min_width=300, elem_classes="pp-controls"):
                    self._place(names)
                    if claim:
                        markup(html('<p class="pp-small">{}</p>', self.paper.claim.quick))
                self._blocks.append(ViewBlock(view, self._runner, follows))
            self._blocks[-1].place_more()
            if claim:
                gr.Markdown(self._lesson[lessons.READING], elem_classes="pp-lesson")

    def _folded(self) -> None:
        waiting = [name for name, control in self.controls.items() if not control.is_rendered]
        reading = [name for name in (*self.tab.reading, *READER_SETTINGS) if name in waiting]
        rest = [name for name in waiting if name not in reading]
        with gr.Accordion("More settings", open=False), gr.Row(elem_classes="pp-grid"):
            self._place(rest)
        if inputs := dict.fromkeys(e.input for e in self.paper.experiments if e.input):
            with gr.Accordion("Your own data", open=False):
                for wanted in inputs:
                    self._own_data(wanted)
                with gr.Row(elem_classes="pp-grid"):
                    self._place(reading)
        with gr.Accordion(lessons.HOW, open=False) as how:
            gr.Markdown(self._lesson[lessons.HOW], elem_classes="pp-lesson")
            code = markup()
        how.expand(functools.partial(lessons.source, self.paper), outputs=code, **SERVER)
        with gr.Accordion(lessons.DIFFERS, open=False):
            gr.Markdown(self._lesson[lessons.DIFFERS], elem_classes="pp-lesson")
        if tour := self.paper.tour:
            with gr.Accordion("For the teacher", open=False):
                markup(tours.notes(self.paper, tour), "pp-notes")
        with gr.Accordion("Citation", open=False):
            gr.Markdown(lessons.citation(self.paper))

    def _own_data(self, wanted: Input) -> None:
        limits = ", ".join(map(str, (config.UPLOAD_MB, *wanted.limits)))
        text = (
            "<p>{} Limits: {}. Nobody else sees your file, and it is deleted after about an hour. "
            "Remove it to return to the built-in data.</p>"
        )
        markup(html(text, wanted.help, limits), "pp-prose")
        self._files[wanted] = gr.File(
            label=wanted.label, height=130, file_count="multiple" if wanted.many else "single"
        )
        template = str(self.paper.assets / wanted.template)
        gr.DownloadButton(
            "Download a template (made-up data)", template, size="sm", elem_classes="pp-template"
        )
