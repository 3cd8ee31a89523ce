"""One view on the page: its pictures, status and buttons, and the events that fill them."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import gradio as gr
from gradio.components import Component

from backend.core.contract.paper import Input
from backend.core.contract.settings import Text
from backend.core.runtime.jobs import Job
from backend.core.runtime.logs import unexpected
from backend.core.runtime.runner import Runner
from components.draw import saved_results, status
from components.draw.markup import html, join
from components.draw.view import Handover, Panel, Plot, View
from components.export import formats
from components.page import uploads
from components.page.controls import button, markup
from components.page.events import SERVER, in_browser
from components.page.presenter import Frame, Presenter, ViewSession
from components.page.reopening import Reopened

DEBOUNCE_MS = 450  # typing, and anything that starts a long run, waits for a pause this long
FOLLOW_MS = 50
_TOOLS = html('<button class="pp-tool" data-does="pin">Pin to compare</button>') + join(
    html('<button class="pp-tool" data-does="export">{}</button>', kind) for kind in formats.KINDS
)


def element_id(experiment: str) -> str:
    """The id of an experiment's view on the page."""
    return "view-" + experiment.replace(".", "-")


class ViewBlock:
    """A view's components. Creating them places them, and `wire` connects them to the controls."""

    def __init__(self, view: View, runner: Runner, follows: bool) -> None:
        self.view, self.name = view, view.experiment.name
        self.id = element_id(self.name)
        self._runner, self._presenter = runner, Presenter(runner, self.name, follows)
        self._controls = view.experiment.settings.controls()
        self._session, self._download = gr.State(ViewSession()), gr.Textbox(visible=False)
        classes = ["pp-view", "pp-follows"] if follows else ["pp-view"]
        with gr.Column(scale=view.scale, min_width=280, elem_id=self.id, elem_classes=classes):
            self._panels = self._place(view.panels, "pp-pictures")
            self._panels += self._place(view.under, "pp-pictures")
            self._sentence = markup(classes="pp-sentence")
            with gr.Row(elem_classes="pp-bar"):
                self._run = button(view.verb, "pp-run", variant="primary")
                self._stop = button("Stop", "pp-stop")
                self._status = markup(status.starting(), "pp-status-box")
                self._unload = view.experiment.input and button(
                    "Remove the file", "pp-tool pp-unload"
                )
                self._hand = view.handover and button(view.handover.label, "pp-preset pp-handover")
                markup(_TOOLS, "pp-buttons")
                self._export = button("Export", "pp-export")
                self._poke = button("Update", "pp-poke")
            self._about = markup(classes="pp-about")
            markup(html('<div class="pp-pins"></div>'), "pp-pins-box")

    def place_more(self) -> None:
        """Place the view's further pictures here."""
        self._panels += self._place(self.view.more, "pp-more")

    @staticmethod
    def _place(panels: tuple[Panel, ...], classes: str) -> list[Component]:
        placed: list[Component] = []
        with gr.Row(elem_classes=classes) if panels else nullcontext():
            for panel in panels:
                with gr.Column(scale=panel.scale, min_width=260, elem_classes="pp-panel"):
                    plot = isinstance(panel, Plot)
                    placed.append(gr.Plot(show_label=False, container=False) if plot else markup())
        return placed

    def wire(
        self,
        controls: Mapping[str, Component],
        files: Mapping[Input | None, gr.File],
        reopened: gr.State,
    ) -> None:
        """Follow the controls, and answer the buttons."""
        slow = self.view.experiment.lane == "long"
        changes: dict[bool, list[Any]] = defaultdict(list)
        for name, control in self._controls.items():
            widget: Any = controls[name]
            changes[slow or isinstance(control, Text)].append(widget.change)
        for debounced, triggers in changes.items():
            gr.on(triggers, trigger_mode="multiple", **self._updating(debounced))
        own_file = files.get(self.view.experiment.input)
        inputs = [
            self._session,
            reopened,
            *(controls[name] for name in self._controls),
            *filter(None, [own_file]),
        ]
        outputs = [self._status, self._sentence, self._about, *self._panels]
        # A long run must give way to the next at once; a short one is let finish.
        mode = "multiple" if slow else "always_last"
        self._poke.click(self._handler(False), inputs, outputs, trigger_mode=mode, **SERVER)
        starters = [self._run.click, *([own_file.upload] if own_file else [])]
        gr.on(starters, self._handler(True), inputs, outputs, trigger_mode="multiple", **SERVER)
        if own_file and self._unload:
            own_file.upload(**in_browser(f"() => paperplay.reveal('{self.id}')"))
            own_file.clear(**self._updating())
            self._unload.click(lambda: None, outputs=own_file, **SERVER).then(
                **in_browser("() => paperplay.refresh()")
            )
        if (handover := self.view.handover) and self._hand:
            target, there = files[handover.target.input], element_id(handover.target.name)
            handed = self._hand.click(
                functools.partial(_hand_over, handover, target), self._session, target, **SERVER
            )
            script = f"() => {{ paperplay.poke('{there}', 50); paperplay.reveal('{there}') }}"
            handed.then(**in_browser(script))
        self._stop.click(self._stop_run, **SERVER)
        asking: dict[str, Any] = SERVER | {"js": "(_, session) => [paperplay.asked(), session]"}
        packed = self._export.click(
            self._prepare_download,
            [gr.Textbox(visible=False), self._session],
            self._download,
            **asking,
        )
        script = "(download) => { if (download) paperplay.save(JSON.parse(download)); return '' }"
        packed.then(inputs=self._download, outputs=self._download, **in_browser(script))

    def _updating(self, debounced: bool = False) -> dict[str, Any]:
        """Options for an event that updates this view, once for a whole burst of changes."""
        delay = DEBOUNCE_MS if debounced else FOLLOW_MS
        return in_browser(f"() => paperplay.poke('{self.id}', {delay}, {str(debounced).lower()})")

    def _handler(self, pressed: bool) -> Callable[..., Iterator[list[Any]]]:
        def update(
            request: gr.Request, session: ViewSession, reopened: Reopened, *sent: Any
        ) -> Iterator[list[Any]]:
            values = dict(zip(self._controls, sent, strict=False))
            file = sent[-1] if len(sent) > len(values) else None
            visitor = request.session_hash or ""
            session.owner = request.cookies.get("paperplay", "")

            def job() -> Job:
                wanted = self.view.experiment.input
                upload = uploads.gather(file, wanted.many if wanted else None)
                return Job.create(self.name, values, upload, trusted=False)

            frame = None
            try:
                if saved := reopened.instead_of(self.name, values, pressed):
                    yield self._draw(self._presenter.saved(saved, visitor, session), bool(file))
                    return
                for frame in self._presenter.frames(job, visitor, session, pressed):
                    yield self._draw(frame, bool(file))
                if frame is None:  # Gradio needs one all the same
                    yield [gr.skip()] * (3 + len(self._panels))
            except Exception as error:  # or the view would say "running" for ever
                yield self._draw(Frame(status.failed(unexpected(error))), bool(file))

        return update

    def _draw(self, frame: Frame, with_file: bool) -> list[Any]:
        state = frame.status + status.WITH_FILE if with_file else frame.status
        if (result := frame.result) is None:
            return [str(state), *[gr.skip()] * (2 + len(self._panels))]
        about = status.about(result, {name: c.label for name, c in self._controls.items()})
        if frame.from_file:
            said, about = (
                saved_results.sentence(self.view, result),
                about + saved_results.numbers(result),
            )
            drawn = [saved_results.picture(panel, result) for panel in self.view.pictures]
        else:
            said, drawn = self.view.say(result), [p.draw(result) for p in self.view.pictures]
        lead = "So far: " if frame.partial else ""
        shown = [state, html("<p>{}{}</p>", lead, said), about, *drawn]
        return [str(item) if isinstance(item, str) else item for item in shown]

    def _stop_run(self, request: gr.Request) -> None:
        self._runner.stop(request.session_hash or "", self.name)

    def _prepare_download(self, asked: str, session: ViewSession) -> str:
        if session.result is None:
            gr.Warning("There is no finished result to download yet.")
            return ""
        return formats.as_download(json.loads(asked), self.view, session.result)


def _hand_over(handover: Handover, target: gr.File, session: ViewSession) -> Any:
    if not (session.result and (table := session.result.tables.get(handover.table))):
        gr.Warning("There is no finished result to open yet. Press Run first.")
        return gr.skip()
    return uploads.place(target, f"{handover.table}.json", json.dumps(table[0]).encode())
