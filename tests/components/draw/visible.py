"""The text that a reader sees in a sentence or a picture."""

import json
import re
from html.parser import HTMLParser

from markupsafe import Markup
from plotly.graph_objects import Figure

_INLINE = {"b", "i", "em", "strong", "a", "code", "sub", "sup"}
_SPOKEN = {"title", "alt", "aria-label"}
_PLOTLY_WORDS = {"text", "name", "ticktext", "hovertext"}
# A token of `coloured_text` is not our wording: in a sample of code it may well be "inf".
_QUOTED_TOKEN = re.compile(r'(<span style="background:[^"]*" title="[^"]*">)[^<]*')


class _VisibleText(HTMLParser):
    """Collects the text, the tooltips and every frame's caption. Each element starts a line."""

    def __init__(self) -> None:
        super().__init__()
        self.text: list[str] = []
        self.tips: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        for name, value in attrs:
            if value and name in _SPOKEN:
                self.tips.append(value)
            if value and name == "data-frames":
                self.tips += map(str, json.loads(value).get("text", []))

    def handle_endtag(self, tag: str) -> None:
        if tag not in _INLINE:
            self.text.append("\n")

    def handle_data(self, data: str) -> None:
        self.text.append(data)


def _words(node: object, wanted: bool = False) -> list[str]:
    if isinstance(node, dict):
        return [word for key, part in node.items() for word in _words(part, key in _PLOTLY_WORDS)]
    if isinstance(node, list | tuple):
        return [word for part in node for word in _words(part, wanted)]
    return [node] if wanted and isinstance(node, str) else []


def visible(drawn: Markup | Figure) -> str:
    """The words of some HTML, less any quoted tokens, or a chart's titles, labels and tooltips."""
    markup = "\n".join(_words(drawn.to_dict())) if isinstance(drawn, Figure) else str(drawn)
    reader = _VisibleText()
    reader.feed(_QUOTED_TOKEN.sub(r"\1", markup))
    reader.close()
    return "\n".join(["".join(reader.text), *reader.tips])
