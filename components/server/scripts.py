"""The page's scripts and Plotly's, served under addresses that change with their content."""

import functools
import hashlib
from importlib import metadata

from plotly.offline import get_plotlyjs
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from components.draw.markup import html, join
from components.export.formats import STATIC

FOLDER = "scripts"
_PLOTLY = f"{FOLDER}/plotly-{metadata.version('plotly')}.js"


@functools.cache
def _own() -> dict[str, bytes]:
    """Our scripts by address. The addresses are relative, so that they hold under any path."""
    files = sorted([*STATIC.glob("page/*.js"), *STATIC.glob("pictures/*.js")])
    contents = {file.relative_to(STATIC).as_posix(): file.read_bytes() for file in files}
    digest = hashlib.sha256(b"".join(contents.values())).hexdigest()[:12]
    return {f"{FOLDER}/{digest}/{name}": content for name, content in contents.items()}


def head() -> str:
    """The tags that fetch every script while Gradio's own are still loading."""
    own = join(html('<link rel="modulepreload" href="{}">', address) for address in _own())
    return str(own + html('<link id="pp-plotly" rel="preload" as="script" href="{}">', _PLOTLY))


def start() -> str:
    """The script that starts the page, with what Gradio gives a component's `js_on_load`."""
    main = next(address for address in _own() if address.endswith("/main.js"))
    return (
        f"import(new URL('{main}', document.baseURI))"
        ".then((page) => page.start(element, server, upload));"
    )


def route() -> Route:
    """The route that serves them."""

    def answer(request: Request) -> Response:
        address = f"{FOLDER}/{request.path_params['name']}"
        content = get_plotlyjs() if address == _PLOTLY else _own().get(address)
        return Response(content, 200 if content else 404, media_type="text/javascript")

    return Route(f"/{FOLDER}/{{name:path}}", answer)
