"""What the tab's views share: the two authors' colours, the verdict badge and the text box."""

import json

from markupsafe import Markup

from backend.engines.mgt.outputs import Author, MgtVerdict
from components.draw import charts
from components.draw.markup import html, titled

HUMAN, MACHINE = charts.GOOD, charts.PURPLE
AUTHOR_COLOURS: dict[Author, str] = {"human": HUMAN, "machine": MACHINE}
_STYLES = {"flagged": "flagged", "not flagged": "good", "cannot tell": "neutral"}


def badge(row: MgtVerdict) -> Markup:
    """Show a text's verdict in a word or two."""
    word = row["verdict"]
    return html('<span class="pp-verdict pp-{}">{}</span>', _STYLES[word], word.capitalize())


def text_box(title: str, body: str, text: str) -> Markup:
    """Show `body` in a box, with a button that opens `text` in `mgt.detect`."""
    heading = html(
        '{}<button class="pp-action" data-set="{}" data-reveal="view-mgt-detect">'
        "Open it in the main view</button>",
        title,
        json.dumps({"text": text, "item": 0, "passage": 0}),
    )
    return titled(heading, html('<div class="pp-text" tabindex="0">{}</div>', body))
