"""The whole page: its tabs, and what opens one (a link, or a saved result)."""

import functools
import html
from typing import Any, cast

import gradio as gr

from backend.core.contract.errors import InputError
from backend.core.runtime.runner import Runner
from components.export import links
from components.page import uploads
from components.page.controls import markup
from components.page.events import SERVER, in_browser
from components.page.navigation import Navigation
from components.page.reopening import Reopened
from components.server import api, shortcuts
from components.tabs import tabs

PRELOADED = "backend.core.models.language"  # by the quick worker, when a first visitor arrives
HEADER = "<h1>Paperplay</h1><span>ICLR 2026 papers, running live</span>"
PROJECTOR = '<button class="pp-tool" data-does="project" aria-pressed="false">Projector</button>'


def build(runner: Runner) -> gr.Blocks:
    """The dashboard with its HTTP API."""
    declared = tabs()
    with shortcuts.FastBlocks(
        title="Paperplay",
        fill_width=True,
        analytics_enabled=False,
        delete_cache=(uploads.KEPT_SECONDS // 12, uploads.KEPT_SECONDS),
    ) as demo:
        demo.queue(api_open=False, max_size=1024)  # now, since it describes all that is placed
        reopened = gr.State(Reopened())
        with gr.Row(elem_classes="pp-bar pp-top"):
            markup(HEADER, "pp-brand")
            opener = gr.UploadButton(
                "Open a result", size="sm", scale=0, min_width=0, elem_classes="pp-tool"
            )
            markup(PROJECTOR, "pp-buttons")
        navigation = Navigation(declared, runner, reopened)
        _follow_links(demo, navigation)
        _open_results(opener, reopened, navigation)
        api.register(runner)

        def arrive() -> None:
            runner.warm("quick", PRELOADED)

        def leave(request: gr.Request) -> None:
            runner.leave(request.session_hash or "")

        demo.load(arrive, **SERVER)
        demo.unload(leave)
    return cast("gr.Blocks", demo)


def _follow_links(demo: gr.Blocks, navigation: Navigation) -> None:
    """Open what the address names: on loading, and when `page.js` has changed it.

    Each tab has an event of its own, since the browser pays for every output that an event may set.
    """

    def follow(tab: str, query: Any) -> dict[Any, Any]:
        link = links.read(str(query))
        if link.tab != tab:
            return {navigation.top: gr.skip()}
        _warn(link)
        if not (page := navigation.pages.get(tab)):
            return navigation.to(tab)
        values = {page.controls[name]: value for name, value in link.values.items()}
        return navigation.to(tab) | values | ({page.hidden: link.hidden} if link.hidden else {})

    def start_at_home(query: Any) -> None:
        if (link := links.read(str(query))).tab == links.HOME:
            _warn(link)

    address, arrived = gr.Textbox(visible=False), in_browser("() => paperplay.arrived()")
    options: dict[str, Any] = SERVER | {
        "js": "() => location.search",
        "trigger_mode": "always_last",
    }
    for tab in (links.HOME, *navigation.pages):
        page = navigation.pages.get(tab)
        outputs = [*navigation.rows, *([page.hidden, *page.controls.values()] if page else [])]
        go = gr.Button("Go", elem_id=f"pp-go-{tab}", elem_classes="pp-go")
        go.click(functools.partial(follow, tab), address, outputs, **options).then(**arrived)
    demo.load(start_at_home, address, **options)
    demo.load(**in_browser("() => paperplay.start()"))


def _warn(link: links.Link) -> None:
    if link.faults:
        faults = html.escape(" ".join(link.faults[:5]))
        gr.Warning(faults, title="Part of this link was left out", duration=20)


def _open_results(opener: gr.UploadButton, state: gr.State, navigation: Navigation) -> None:
    def reopen(sent: Any, reopened: Reopened) -> dict[Any, Any]:
        try:
            tab = reopened.open(path) if (path := uploads.locate(sent)) else ""
        except InputError as error:
            gr.Warning(html.escape(str(error)), title="The file was not opened", duration=20)
            tab = ""
        if not (tab and reopened.result):
            return {named: ""}
        values = {
            navigation.pages[tab].controls[name]: value for name, value in reopened.values.items()
        }
        return navigation.to(tab) | {named: reopened.result.experiment} | values

    named = gr.Textbox(visible=False)
    opened = opener.upload(reopen, [opener, state], [named, *navigation.outputs], **SERVER)
    opened.then(inputs=named, **in_browser("(experiment) => paperplay.reopened(experiment)"))
