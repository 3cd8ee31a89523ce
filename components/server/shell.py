"""The Gradio app: one HTML component that holds the page, and the HTTP API."""

import json
from collections.abc import Mapping
from typing import Any

import gradio as gr
from starlette.responses import Response

from backend.core.contract.lesson import Lesson
from backend.core.runtime.runner import Runner
from components.page import frame
from components.server import api, scripts
from components.server.calls import ServerCalls


def build(runner: Runner, served: Mapping[str, Lesson] | None = None) -> gr.Blocks:
    """Build the app. The page has no Gradio events, so a dropped connection never reloads it."""
    calls = ServerCalls(runner, served)

    def call(sent: Any) -> Response:
        return Response(json.dumps(calls.answer(sent)), media_type="application/json")

    demo = gr.Blocks(title="Paperplay", fill_width=True, analytics_enabled=False)
    with demo:
        gr.HTML(
            str(frame.write()),
            js_on_load=scripts.start(),
            server_functions=[call],
            apply_default_css=False,
        )
        api.register(runner)
    demo.queue(api_open=False, max_size=1024)
    return demo
