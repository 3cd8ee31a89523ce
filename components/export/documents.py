"""An HTML document that stands without Gradio: a report, or the static edition's page."""

from collections.abc import Iterable
from pathlib import Path

from markupsafe import Markup

from backend.core.contract import config
from components.draw.markup import html

STATIC = config.ROOT / "components" / "static"
_DOCUMENT = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>{head}<style>{styles}</style></head>
<body>{body}</body></html>
"""


def text_of(files: Iterable[Path]) -> Markup:
    """Our own style sheets or scripts, as one text."""
    return Markup("\n".join(file.read_text(encoding="utf-8") for file in files))


def write(title: str, policy: str, styles: Iterable[Path], body: str, head: str = "") -> Markup:
    """The document. `base.css` supplies what Gradio does on a server."""
    sheets = text_of([STATIC / "base.css", *styles])
    return html(_DOCUMENT, title=title, policy=policy, head=head, styles=sheets, body=body)
