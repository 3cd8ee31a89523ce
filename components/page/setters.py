"""What sets a tab's controls for the visitor: presets, the tour, pictures, and other changes."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import gradio as gr
from gradio.components import Component

from backend.core.contract.errors import InputError
from backend.core.runtime.jobs import saved_text
from backend.core.runtime.runner import Runner
from components.draw.markup import html, join
from components.draw.view import Tab
from components.page import uploads
from components.page.controls import button, markup
from components.page.events import SERVER, in_browser
from components.page.reopening import Reopened

Update = dict[Any, Any]


class Setters:
    """Places the presets and applies requests to set controls. Replaced text can be restored.

    `page.js` sends each request as JSON: values by name, or one of `@preset` (its number), `@step`
    (its number, and 1 once predicted) and `@reset`. `hidden` holds the values that a link fixed.
    """

    def __init__(self, tab: Tab, controls: Mapping[str, Component], runner: Runner) -> None:
        self._tab, self._paper, self._controls, self._runner = tab, tab.paper, controls, runner
        presets = join(
            html(
                '<button class="pp-preset" data-set="{}">{}</button>',
                json.dumps({"@preset": i}),
                p.label,
            )
            for i, p in enumerate(tab.paper.presets)
        )
        reset = '<button class="pp-tool" data-does="reset">Reset tab</button>'
        markup(html("<b>Try this</b>{}" + reset, presets), "pp-buttons pp-presets")
        self._restore_button, self._replaced_text = (
            button("Bring back my text", visible=False),
            gr.State({}),
        )
        self._request_button, self.hidden = button("Set", "pp-set"), gr.State({})
        self._files: list[gr.File] = []

    def wire(self, files: Iterable[gr.File], reopened: gr.State) -> None:
        """Answer requests, and reset each of the tab's `clears` when what it refers to changes."""
        self._files, controls = list(files), list(self._controls.values())
        inputs = [gr.Textbox(visible=False), reopened, self.hidden, self._replaced_text, *controls]
        outputs = [self._replaced_text, self._restore_button, *controls, *self._files]
        options: dict[str, Any] = SERVER | {"js": "(_, ...rest) => [paperplay.asked(), ...rest]"}
        for event in (
            self._request_button.click(
                self._handle_request, inputs, outputs, trigger_mode="always_last", **options
            ),
            self._restore_button.click(self._restore, self._replaced_text, outputs, **SERVER),
        ):  # a control in a closed fold reports no change of its own
            event.then(**in_browser(f"() => paperplay.refresh('{self._paper.id}')"))
        changes = [event for file in self._files for event in (file.upload, file.clear)]
        for name, causes in self._tab.clears.items():
            widgets: list[Any] = [self._controls[cause] for cause in causes]
            triggers, own = [*changes, *(widget.input for widget in widgets)], self._controls[name]
            script = f"(value) => paperplay.clear(value, {json.dumps(self._paper.defaults[name])})"
            gr.on(triggers, inputs=own, outputs=own, **in_browser(script))

    def offer_file(self, name: str) -> None:
        """Place buttons that fill a `Saved` setting from a file, and empty it."""

        def opened(sent: Any) -> Any:
            try:
                path = uploads.locate(sent)
                return self._paper.owners[name].parse_one(name, saved_text(path) if path else "")
            except InputError as error:
                gr.Warning(html("{}", error))
                return gr.skip()

        with gr.Row(elem_classes="pp-bar", elem_id=f"{self._paper.id}-{name}-file"):
            load = gr.UploadButton("Load from a file", size="sm", elem_classes="pp-tool")
            empty = button("Empty it")
        load.upload(opened, load, self._controls[name], **SERVER)
        empty.click(outputs=self._controls[name], **in_browser("() => ''"))

    def _set(self, values: Mapping[str, Any], replaced: Mapping[str, str] | None) -> Update:
        update: Update = {self._controls[name]: value for name, value in values.items()}
        if replaced is not None:
            update |= {
                self._replaced_text: replaced,
                self._restore_button: gr.Button(visible=bool(replaced)),
            }
        return update

    def _resolve_values(
        self, change: dict[str, Any], typed: dict[str, str], hidden: dict[str, Any]
    ) -> dict[str, Any]:
        """Work out a request's values. A preset resets what it does not name, except typed text.

        The tour is the teacher's own script, so it alone may move hidden controls.
        """
        paper = self._paper
        if "@reset" in change:
            return paper.defaults | hidden
        if "@step" in change and paper.tour:
            step, predicted = change["@step"]
            return {**paper.defaults, **paper.tour.steps[step].states[predicted]}
        if "@preset" in change:
            values: dict[str, Any] = dict(paper.presets[change["@preset"]].values)
            rest = paper.defaults | typed | hidden
        else:
            values, rest = {n: paper.owners[n].parse_one(n, v) for n, v in change.items()}, {}
        if fixed := [
            paper.controls[n].label for n in hidden if values.get(n, hidden[n]) != hidden[n]
        ]:
            raise InputError(f"The link that you opened keeps this as it is: {', '.join(fixed)}.")
        return rest | values

    def _handle_request(
        self,
        request: gr.Request,
        text: str,
        reopened: Reopened,
        hidden: dict[str, Any],
        replaced_text: dict[str, str],
        *sent: Any,
    ) -> Any:
        """Apply one request from the page, and set aside any typed text that it overwrites."""
        change, now = dict(json.loads(text)), dict(zip(self._controls, sent, strict=True))
        typed = {n: now[n] for n in self._paper.user_texts(now) if n not in self._tab.clears}
        try:
            values = self._resolve_values(change, typed, hidden)
        except InputError as error:
            gr.Warning(html("{}", error))
            return gr.skip()
        starts_over = "@reset" in change or "@step" in change
        if starts_over:
            reopened.result = None
            for experiment in self._paper.experiments if "@reset" in change else ():
                self._runner.stop(request.session_hash or "", experiment.name)
        overwrites_text = any(values.get(name, words) != words for name, words in typed.items())
        # After several picks in a row, it is the words from before the first that come back.
        picked_before = replaced_text and not (starts_over or "@preset" in change)
        changed = {name: value for name, value in values.items() if value != now[name]}
        update = self._set(changed, typed if overwrites_text and not picked_before else None)
        return update | dict.fromkeys(self._files if starts_over else ()) or gr.skip()

    def _restore(self, replaced_text: dict[str, str]) -> Update:
        return self._set(replaced_text, {})
