"""Work that Gradio's server repeats for each of thousands of components, done once.

These reach into Gradio, whose version is pinned. A test compares the page with the one that Gradio
would serve by itself.
"""

import functools
import gc
import inspect
import os
import pickle
from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import gradio as gr
from gradio import state_holder, utils
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route


class _Standin:
    """A module with some of its functions replaced."""

    def __init__(self, module: object, replaced: dict[str, Any]) -> None:
        vars(self).update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_module"], name)


def replace(importer: str, module: str, **functions: Any) -> None:
    """Replace a module's functions, but only as the module `importer` sees them."""
    names = vars(import_module(importer))
    names[module] = _Standin(names[module], functions)


def _copied(value: Any) -> Any:
    """Deep-copy the page's own description by pickling, which is several times as fast."""
    try:
        return pickle.loads(pickle.dumps(value))
    except Exception:
        return utils.safe_deepcopy(value)


class FastBlocks(gr.Blocks):
    """A page that never changes once it is built, and so is described once."""

    def __exit__(self, *fault: Any) -> None:
        vars(self.default_config)["get_config"] = functools.cache(self.default_config.get_config)
        super().__exit__(*fault)


class _Session(state_holder.SessionState):
    """A session that skips Gradio's description of every component for each new visitor.

    Only Gradio's deep links, which we do not use, need them all. An event adds those that it uses.
    """

    def __init__(self, blocks: gr.Blocks) -> None:
        undescribed: Any = SimpleNamespace(default_config=blocks.default_config, blocks={})
        super().__init__(undescribed)


def patch_gradio_and_build(build: Callable[[], gr.Blocks]) -> gr.Blocks:
    """Install these patches for the whole process, and build the page.

    The page lasts as long as the server, so the garbage collector is told to skip it.
    """
    remembered = functools.lru_cache(1024)
    replace("gradio.blocks", "inspect", signature=remembered(inspect.signature))
    replace("gradio.component_meta", "inspect", getfullargspec=remembered(inspect.getfullargspec))
    replace("gradio.routes", "utils", safe_deepcopy=_copied)
    vars(state_holder)["SessionState"] = _Session
    os.environ.setdefault("GRADIO_TEMP_DIR", utils.get_upload_folder())  # or each one resolves it
    gc.disable()
    try:
        return build()
    finally:
        gc.freeze()
        gc.enable()


def head() -> Route:
    """Answer Gradio's HEAD request at start-up without rendering the whole page."""

    async def answer(_: Request) -> HTMLResponse:
        return HTMLResponse()

    return Route("/", answer, methods=["HEAD"])
