"""What sets a tab's controls for the visitor: presets, pictures, and changes elsewhere."""

import functools
import json
from collections.abc import Iterable, Mapping
from typing import Any

import gradio as gr
from gradio.components import Component

from backend.core.contract import Preset
from backend.core.errors import InputError
from backend.core.jobs import saved_text
from components import uploads
from components.controls import button
from components.events import SERVER, in_browser
from components.markup import html
from components.view import Tab

Update = dict[Any, Any]


class Setters:
    """Creating it places the presets. A visitor's words that get replaced can be had back."""

    def __init__(self, tab: Tab, controls: Mapping[str, Component]) -> None:
        self._tab, self._paper, self._controls = tab, tab.paper, controls
        presets = [(button(preset.label, "pp-preset"), preset) for preset in tab.paper.presets]
        presets.append((button("Start over"), Preset("Start over", tab.paper.defaults)))
        self._back, self._set_aside = button("Bring back my text", visible=False), gr.State({})
        inputs = [self._set_aside, *controls.values()]
        outputs = [*inputs, self._back]
        # `page.js` presses this hidden button when a picture asks for values.
        asking: dict[str, Any] = SERVER | {"js": "(_, ...rest) => [paperplay.asked(), ...rest]"}
        events = [
            button("Set", "pp-set").click(
                self._asked,
                [gr.Textbox(visible=False), *inputs],
                outputs,
                trigger_mode="always_last",
                **asking,
            ),
            self._back.click(self._restore, self._set_aside, outputs, **SERVER),
            *(
                trigger.click(functools.partial(self._preset, preset), inputs, outputs, **SERVER)
                for trigger, preset in presets
            ),
        ]
        for event in events:  # a control in a closed fold reports no change of its own
            event.then(**in_browser(f"() => paperplay.refresh('{tab.paper.id}')"))

    def clear_with(self, files: Iterable[gr.File]) -> None:
        """Reset each setting of the tab's `clears` when what it refers to changes."""
        changes = [event for file in files for event in (file.upload, file.clear)]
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

        with gr.Row(elem_classes="pp-bar"):
            load = gr.UploadButton("Load from a file", size="sm", elem_classes="pp-tool")
            empty = button("Empty it")
        load.upload(opened, load, self._controls[name], **SERVER)
        empty.click(outputs=self._controls[name], **in_browser("() => ''"))

    def _typed(self, sent: tuple[Any, ...]) -> dict[str, str]:
        values = dict(zip(self._controls, sent, strict=True))
        return {n: values[n] for n in self._paper.typed(values) if n not in self._tab.clears}

    def _set(self, values: Mapping[str, Any], replaced: Mapping[str, str] | None) -> Update:
        update: Update = {self._controls[name]: value for name, value in values.items()}
        if replaced is not None:
            update |= {self._set_aside: replaced, self._back: gr.Button(visible=bool(replaced))}
        return update

    def _preset(self, preset: Preset, set_aside: dict[str, str], *sent: Any) -> Update:
        """A preset resets what it does not name, except a visitor's words."""
        typed = self._typed(sent)
        lost = typed.keys() & preset.values.keys()
        return self._set(
            self._paper.defaults | typed | dict(preset.values), typed if lost else None
        )

    def _asked(self, asked: Any, set_aside: dict[str, str], *sent: Any) -> Any:
        """After several picks in a row, it is the words from before the first that come back."""
        owners, typed = self._paper.owners, self._typed(sent)
        try:
            values = {n: owners[n].parse_one(n, v) for n, v in dict(json.loads(asked)).items()}
        except InputError as error:
            gr.Warning(html("{}", error))
            return gr.skip()
        return self._set(values, typed if typed.keys() & values.keys() and not set_aside else None)

    def _restore(self, set_aside: dict[str, str]) -> Update:
        return self._set(set_aside, {})
