"""The whole page, and serving it."""

import functools
import html
import os
from contextlib import closing
from pathlib import Path
from typing import Any, cast

import gradio as gr

from backend.core import config
from backend.core.errors import InputError
from backend.core.runner import Runner
from components import api, home, links, uploads
from components.controls import markup
from components.events import SERVER, in_browser
from components.page import Page
from components.tabs import tabs

STATIC = Path(__file__).parent / "static"
HEADER = "<h1>Paperplay</h1><span>ICLR 2026 papers, running live</span>"


def build(runner: Runner) -> gr.Blocks:
    """The dashboard with its HTTP API."""
    declared = tabs()
    with gr.Blocks(
        title="Paperplay",
        fill_width=True,
        analytics_enabled=False,
        delete_cache=(uploads.KEPT_SECONDS // 12, uploads.KEPT_SECONDS),
    ) as demo:
        markup(HEADER, "pp-brand")
        with gr.Tabs(elem_id="pp-tabs") as navigation:
            with gr.Tab("Home", id=links.HOME) as first:
                markup(home.content(declared), "pp-home")
            pages = {tab.paper.id: Page(tab, runner) for tab in declared}
        first.select(**in_browser(f"() => paperplay.opened('{links.HOME}', [])"))
        _follow_links(demo, navigation, pages)
        api.register(runner)

        def arrive() -> None:
            runner.warm("quick", "backend.core.language")

        def leave(request: gr.Request) -> None:
            runner.leave(request.session_hash or "")

        demo.load(arrive, **SERVER)
        demo.unload(leave)
    demo.queue(api_open=False, max_size=1024)
    return cast("gr.Blocks", demo)


def _follow_links(demo: gr.Blocks, navigation: gr.Tabs, pages: dict[str, Page]) -> None:
    """Open what the address names: on loading, and when `page.js` has changed it."""

    def follow(loading: bool, query: Any) -> dict[Any, Any]:
        link = links.read(str(query))
        if link.faults:
            faults = html.escape(" ".join(link.faults[:5]))
            gr.Warning(faults, title="Part of this link was left out", duration=20)
        if loading and link.tab == links.HOME:  # already open, or already left by a quick visitor
            return {navigation: gr.skip()}
        values = {pages[link.tab].controls[name]: value for name, value in link.values.items()}
        return {navigation: gr.Tabs(selected=link.tab), **values}

    address, go = gr.Textbox(visible=False), gr.Button("Go", elem_id="pp-go")
    outputs = [navigation, *(c for page in pages.values() for c in page.controls.values())]
    for trigger, loading in ((demo.load, True), (go.click, False)):
        handler = functools.partial(follow, loading)
        options: dict[str, Any] = SERVER | {
            "js": "() => location.search",
            "trigger_mode": "always_last",
        }
        trigger(handler, address, outputs, **options).then(
            **in_browser("() => paperplay.refresh()")
        )


def serve(host: str | None = None, port: int | None = None) -> None:
    """Serve until interrupted. With no host or port, Gradio's variables or defaults decide."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    for limit in config.LIMITS:
        limit.check(0, "")  # a mistyped limit should stop the start, not a visitor's run
    # Gradio's semi-bold file of this font lacks most letters, so bold stands in for it.
    font: Any = [gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"]
    scripts = [file.read_text(encoding="utf-8") for file in sorted(STATIC.glob("*.js"))]
    with closing(Runner()) as runner:
        try:
            build(runner).launch(
                server_name=host,
                server_port=port,
                theme=gr.themes.Base(primary_hue="sky", neutral_hue="slate", font=font),
                css_paths=[STATIC / "style.css", *sorted(STATIC.glob("tab-*.css"))],
                head="".join(f"<script>{script}</script>" for script in scripts),
                favicon_path=STATIC / "icon.svg",
                footer_links=["api", "settings"],
                max_file_size=config.UPLOAD_MB.value * 1_000_000,
                max_threads=200,  # each waiting visitor holds one
                run_history=False,
                ssr_mode=False,
                enable_monitoring=False,
            )
        except OSError as error:
            raise InputError(
                f"Paperplay cannot listen on {host or 'this machine'}, port {port or '(default)'}. "
                "Check --host, or choose a free --port."
            ) from error
