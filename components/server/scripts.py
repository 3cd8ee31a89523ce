"""The page's scripts and Plotly's, served under addresses that change with their content."""

import functools
from importlib import metadata

from plotly.offline import get_plotlyjs
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from components.draw.markup import html
from components.page import resources

_PLOTLY = f"{resources.SCRIPTS}/plotly-{metadata.version('plotly')}.js"
_own = functools.cache(resources.scripts)


def head() -> str:
    """The tags that fetch every script while Gradio's own are still loading."""
    policy = '<meta http-equiv="Content-Security-Policy" content="{}">'
    return str(html(policy, resources.OWN_PICTURES) + resources.preloads(_own(), _PLOTLY))


def start() -> str:
    """The script that starts the page, with what Gradio gives a component's `js_on_load`."""
    main = next(address for address in _own() if address.endswith("/main.js"))
    return (
        f"import(new URL('{main}', document.baseURI))"
        ".then((page) => page.start(element, server, upload));"
    )


def route() -> Route:
    """The route that serves them, and Home's picture."""

    def answer(request: Request) -> Response:
        address = f"{resources.SCRIPTS}/{request.path_params['name']}"
        pictured, picture = resources.moving_picture()
        if address == pictured:
            return Response(picture, media_type="image/webp")
        content = get_plotlyjs() if address == _PLOTLY else _own().get(address)
        return Response(content, 200 if content else 404, media_type="text/javascript")

    return Route(f"/{resources.SCRIPTS}/{{name:path}}", answer)
