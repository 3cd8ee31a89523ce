"""The web server around the page: its password, health route and log."""

import os
import secrets
import sys
import threading
from collections.abc import Sequence
from contextlib import closing, redirect_stderr
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from threadpoolctl import threadpool_limits

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.runtime import lessons, logs
from backend.core.runtime.runner import Runner
from components.export.documents import STATIC
from components.page import resources
from components.page.lessons import by_address
from components.server import scripts, shell, upload_folder, warming
from components.server.caching import ImmutableFiles, KeptMainPage

# Inside another site's frame, a browser may refuse the cookie that signing in sets.
_SIGN_IN = (
    "Type any name, and the password that you were given. If this form comes back, "
    '<a href="" target="_blank" style="text-decoration:underline">open it in a tab of its own</a>.'
)


def _admits(_name: str, given: str) -> bool:
    return secrets.compare_digest(given.encode(), config.password().encode(errors="replace"))


def _health(runner: Runner) -> Route:
    async def answer(_: Request) -> JSONResponse:
        state = {"status": "ok", "version": config.VERSION, "lanes": runner.load()}
        return JSONResponse(state, headers={"Cache-Control": "no-store"})

    return Route("/health", answer)


def _app_options(runner: Runner) -> dict[str, Any]:
    """Our routes and middleware, for the FastAPI app that Gradio makes."""
    return {
        "routes": [_health(runner), scripts.route()],
        "middleware": [
            # Behind a password the page depends on who asks, so Gradio writes it each time.
            *([] if config.password() else [Middleware(KeptMainPage)]),
            Middleware(ImmutableFiles, folders=[resources.SCRIPTS, "assets", "static/fonts"]),
            Middleware(GZipMiddleware, compresslevel=5),
        ],
    }


def serve(host: str | None = None, port: int | None = None, taught: Sequence[str] = ()) -> None:
    """Serve until interrupted. With no host or port, Gradio's variables or defaults decide.

    `taught` names the files of the lessons that Home offers beside ours.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Otherwise Gradio would summarise all earlier events after each one, for its monitoring page.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
    threadpool_limits(1)  # idle BLAS threads spin, on cores that the workers need
    for limit in config.LIMITS:
        limit.check(0, "")  # a mistyped limit should stop the start, not a visitor's run
    served = by_address(taught)
    for lesson in served.values():
        lessons.publish(lesson)
    logs.keep_private()
    # Gradio's semi-bold file of this font lacks most letters, so bold stands in for it.
    font: Any = [gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"]
    # Gradio prints whole exceptions, which can quote a visitor's request.
    with (
        upload_folder.private(),
        closing(Runner()) as runner,
        redirect_stderr(logs.PrivateStream(sys.stderr)),
    ):
        demo = shell.build(runner, served)
        try:
            demo.launch(
                prevent_thread_lock=True,
                server_name=host,
                server_port=port,
                auth=_admits if config.password() else None,
                auth_message=_SIGN_IN,
                app_kwargs=_app_options(runner),
                theme=gr.themes.Base(primary_hue="sky", neutral_hue="slate", font=font),
                css_paths=resources.styles(),
                head=scripts.head(),
                favicon_path=STATIC / "icon.svg",
                footer_links=["api", "settings"],
                max_file_size=config.UPLOAD_MB.value * 1_000_000,
                max_threads=6 * config.QUEUE.value + 64,  # each waiting run holds one
                # We keep nothing in Gradio's sessions, but each costs memory, and time to remake.
                state_session_capacity=128,
                run_history=False,
                ssr_mode=False,
                enable_monitoring=False,
            )
        except OSError as error:
            raise InputError(
                f"Paperplay cannot listen on {host or 'this machine'}, port {port or '(default)'}. "
                "Check --host, or choose a free --port."
            ) from error
        for address, lesson in list(served.items())[: len(set(taught))]:
            print(f"* {lesson.title}: {demo.local_url}?lesson={address}", flush=True)
        threading.Thread(target=warming.warm, args=[runner], daemon=True, name="warming").start()
        demo.block_thread()
