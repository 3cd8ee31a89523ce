"""Two of Gradio's searches in the browser, served as look-ups.

Its script searches all events for each component, and the whole page for each component that an
event names. With thousands of both, opening the page would take a quarter of a minute. Gradio's
version is pinned; should its script be another, it is served as it is, and a test says so.
"""

from importlib import resources
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_MARK = "find_attached_events(e,t){"
# Where each search begins, and what goes in its place. The page never changes its layout.
_LOOKUPS = {
    _MARK: _MARK + "t=ppEvents(t).get(e.id)??[];",
    "function Z(e,t){": "function Z(e,t){return ppNodes(e).get(t)??null}function ppUnused(e,t){",
}
_INDEXES = """
const ppKept = new WeakMap();
function ppIndex(of, fill) {
  if (!ppKept.has(of)) fill(ppKept.set(of, new Map()).get(of));
  return ppKept.get(of);
}
function ppEvents(events) {
  return ppIndex(events, (index) => {
    for (const event of events) {
      for (const id of new Set(event.targets.map(([id]) => id))) {
        index.set(id, [...(index.get(id) ?? []), event]);
      }
    }
  });
}
function ppNodes(root) {
  return ppIndex(root, (index) => {
    const add = (node) => (index.set(node.id, node), node.children?.forEach(add));
    add(root);
  });
}
"""


def routes() -> list[Route]:
    """The script, at the address from which Gradio would serve it."""
    folder = Path(str(resources.files("gradio")), "templates", "frontend", "assets")
    for file in folder.glob("core-*.js"):
        script = file.read_text("utf-8")
        if all(script.count(search) == 1 for search in _LOOKUPS):
            for search, lookup in _LOOKUPS.items():
                script = script.replace(search, lookup)
            return [_serving(f"/assets/{file.name}", _INDEXES + script)]
    return []


def _serving(address: str, script: str) -> Route:
    async def answer(_: Request) -> Response:
        headers = {"Cache-Control": "max-age=86400"}
        return Response(script, media_type="text/javascript", headers=headers)

    return Route(address, answer)
