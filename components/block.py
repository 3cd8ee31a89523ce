"""One view on the page: its pictures, status and buttons, and the events that fill them."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import gradio as gr
from gradio.components import Component

from backend.core.contract import Input
from backend.core.errors import unexpected
from backend.core.export import to_csv
from backend.core.jobs import Job
from backend.core.runner import Runner
from backend.core.settings import Text
from components import status, uploads
from components.controls import button, markup
from components.events import SERVER, in_browser
from components.markup import html
from components.presenter import Frame, Presenter, Seat
from components.view import Handover, Panel, Plot, View

REST_MS = 450  # typing, and anything that starts a long run, waits for a pause this long
FOLLOW_MS = 50


def element_id(experiment: str) -> str:
    """The id of an experiment's view on the page."""
    return "view-" + experiment.replace(".", "-")


class Block:
    """Creating a block places it; `wire` then connects it to its controls."""

    def __init__(self, view: View, runner: Runner, follows: bool) -> None:
        self.view, self.name = view, view.experiment.name
        self.id = element_id(self.name)
        self._runner, self._presenter = runner, Presenter(runner, self.name, follows)
        self._controls = view.experiment.settings.controls()
        self._seat, self._parcel = gr.State(Seat()), gr.JSON(visible=False)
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
                self._pin = button("Pin to compare")
                self._downloads = {kind: button(kind.upper()) for kind in ("csv", "json")}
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
        self, controls: Mapping[str, Component], files: Mapping[Input | None, gr.File]
    ) -> None:
        """Follow the controls, and answer the buttons."""
        slow = self.view.experiment.lane == "long"
        changes: dict[bool, list[Any]] = defaultdict(list)
        for name, control in self._controls.items():
            widget: Any = controls[name]
            changes[slow or isinstance(control, Text)].append(widget.change)
        for rests, triggers in changes.items():
            gr.on(triggers, trigger_mode="multiple", **self._poking(rests))
        own_file = files.get(self.view.experiment.input)
        inputs = [
            self._seat,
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
            own_file.clear(**self._poking())
            self._unload.click(lambda: None, outputs=own_file, **SERVER).then(
                **in_browser("() => paperplay.refresh()")
            )
        if (handover := self.view.handover) and self._hand:
            target, there = files[handover.target.input], element_id(handover.target.name)
            handed = self._hand.click(
                functools.partial(_hand_over, handover, target), self._seat, target, **SERVER
            )
            script = f"() => {{ paperplay.poke('{there}', 50); paperplay.reveal('{there}') }}"
            handed.then(**in_browser(script))
        self._stop.click(self._halt, **SERVER)
        self._pin.click(**in_browser(f"() => paperplay.pin('{self.id}')"))
        for kind, download in self._downloads.items():
            packed = download.click(
                functools.partial(self._pack, kind), self._seat, self._parcel, **SERVER
            )
            packed.then(inputs=self._parcel, **in_browser("(parcel) => paperplay.save(parcel)"))

    def _poking(self, rests: bool = False) -> dict[str, Any]:
        """Options for an event that updates this view, once for a whole burst of changes."""
        delay = REST_MS if rests else FOLLOW_MS
        return in_browser(f"() => paperplay.poke('{self.id}', {delay}, {str(rests).lower()})")

    def _handler(self, pressed: bool) -> Callable[..., Iterator[list[Any]]]:
        def update(request: gr.Request, seat: Seat, *sent: Any) -> Iterator[list[Any]]:
            def job() -> Job:
                values = dict(zip(self._controls, sent, strict=False))
                file = uploads.locate(sent[-1]) if len(sent) > len(values) else None
                return Job.create(self.name, values, file, trusted=False)

            def drawn(frame: Frame) -> list[Any]:
                with_file = any(sent[len(self._controls) :])
                return self._draw(
                    replace(frame, status=frame.status + status.WITH_FILE * with_file)
                )

            yield [gr.skip()] * (3 + len(self._panels))  # Gradio needs one even with no frame
            try:
                for frame in self._presenter.frames(job, request.session_hash or "", seat, pressed):
                    yield drawn(frame)
            except Exception as error:  # or the view would say "running" for ever
                yield drawn(Frame(status.failed(unexpected(error))))

        return update

    def _draw(self, frame: Frame) -> list[Any]:
        if (result := frame.result) is None:
            return [str(frame.status), *[gr.skip()] * (2 + len(self._panels))]
        sentence = html("<p>{}{}</p>", "So far: " if frame.partial else "", self.view.say(result))
        labels = {name: control.label for name, control in self._controls.items()}
        drawn = [panel.draw(result) for panel in self.view.pictures]
        shown = [frame.status, sentence, status.about(result, labels), *drawn]
        return [str(item) if isinstance(item, str) else item for item in shown]

    def _halt(self, request: gr.Request) -> None:
        self._runner.stop(request.session_hash or "", self.name)

    def _pack(self, kind: str, seat: Seat) -> dict[str, str] | None:
        """The file goes straight to the browser, so that none is left in a served folder."""
        if (result := seat.result) is None:
            gr.Warning("There is no finished result to download yet.")
            return None
        if kind == "json":
            return {"name": f"{self.name}.json", "text": result.to_json()}
        name, table = next(iter(result.tables.items()))
        # The byte order mark tells Excel that the file is UTF-8.
        return {"name": f"{self.name}-{name}.csv", "text": "\ufeff" + to_csv(table)}


def _hand_over(handover: Handover, target: gr.File, seat: Seat) -> Any:
    if not (seat.result and (table := seat.result.tables.get(handover.table))):
        gr.Warning("There is no finished result to open yet. Press Run first.")
        return gr.skip()
    return uploads.place(target, f"{handover.table}.json", json.dumps(table[0]).encode())
