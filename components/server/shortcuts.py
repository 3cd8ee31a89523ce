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


def replace(user: str, module: str, **functions: Any) -> None:
    """Replace a module's functions for the one module of Gradio's that is named as their `user`."""
    names = vars(import_module(user))
    names[module] = _Standin(names[module], functions)


def _copied(value: Any) -> Any:
    """Several times as fast as `copy.deepcopy`. Only the server's own description is pickled."""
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
    """Gradio describes every component for each new visitor, while all the others wait.

    Only its deep links, which we do not use, read that, and it fills in whatever an event needs.
    """

    def __init__(self, blocks: gr.Blocks) -> None:
        undescribed: Any = SimpleNamespace(default_config=blocks.default_config, blocks={})
        super().__init__(undescribed)


def built(build: Callable[[], gr.Blocks]) -> gr.Blocks:
    """What is built lasts as long as the server, so the garbage collector may pass it by."""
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
    """Gradio asks for the page's headers as it starts, and would write the whole page for them."""

    async def answer(_: Request) -> HTMLResponse:
        return HTMLResponse()

    return Route("/", answer, methods=["HEAD"])
