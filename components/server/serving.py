"""The web server around the page: its password, health route and log."""

import os
import secrets
from contextlib import closing
from typing import Any

import gradio as gr
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from threadpoolctl import threadpool_limits

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.runtime import logs
from backend.core.runtime.runner import Runner
from components.export.formats import STATIC
from components.server import indexing, shell, shortcuts

# A result that is opened from a file cannot make the page fetch a picture from another host.
_OWN_PICTURES = '<meta http-equiv="Content-Security-Policy" content="img-src \'self\' data: blob:">'


def _admits(_name: str, given: str) -> bool:
    return secrets.compare_digest(given.encode(), config.password().encode(errors="replace"))


def _health(runner: Runner) -> Route:
    async def answer(_: Request) -> JSONResponse:
        state = {"status": "ok", "version": config.VERSION, "lanes": runner.load()}
        return JSONResponse(state, headers={"Cache-Control": "no-store"})

    return Route("/health", answer)


def _keep_logs_private() -> None:
    """Stop Gradio from printing whole exceptions, which can quote a visitor's request."""
    logs.keep_private()
    for module in ("gradio.queueing", "gradio.routes"):
        shortcuts.replace(module, "traceback", print_exc=logs.fault)


def serve(host: str | None = None, port: int | None = None) -> None:
    """Serve until interrupted. With no host or port, Gradio's variables or defaults decide."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Otherwise Gradio would summarise all earlier events after each one, for its monitoring page.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
    threadpool_limits(1)  # idle BLAS threads spin, on cores that the workers need
    for limit in config.LIMITS:
        limit.check(0, "")  # a mistyped limit should stop the start, not a visitor's run
    _keep_logs_private()
    # Gradio's semi-bold file of this font lacks most letters, so bold stands in for it.
    font: Any = [gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"]
    files = [STATIC / name for name in ("page.js", "classroom.js", "access.js")]
    files += sorted(STATIC.glob("pictures/*.js"))
    scripts = "".join(f"<script>{file.read_text(encoding='utf-8')}</script>" for file in files)
    styles = [STATIC / "style.css", *sorted(STATIC.glob("tab-*.css")), STATIC / "classroom.css"]
    with closing(Runner()) as runner:
        try:
            shortcuts.patch_gradio_and_build(lambda: shell.build(runner)).launch(
                server_name=host,
                server_port=port,
                auth=_admits if config.password() else None,
                auth_message="Type any name, and the password that you were given.",
                app_kwargs={"routes": [_health(runner), shortcuts.head(), *indexing.routes()]},
                theme=gr.themes.Base(primary_hue="sky", neutral_hue="slate", font=font),
                css_paths=styles,
                head=_OWN_PICTURES + scripts,
                favicon_path=STATIC / "icon.svg",
                footer_links=["api", "settings"],
                max_file_size=config.UPLOAD_MB.value * 1_000_000,
                max_threads=6 * config.QUEUE.value + 64,  # each waiting run holds one
                run_history=False,
                ssr_mode=False,
                enable_monitoring=False,
            )
        except OSError as error:
            raise InputError(
                f"Paperplay cannot listen on {host or 'this machine'}, port {port or '(default)'}. "
                "Check --host, or choose a free --port."
            ) from error
