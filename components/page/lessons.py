"""A paper's written parts: its lesson, the source of its method, and its citation."""

import re
from importlib import resources

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from backend.core.contract.paper import Paper
from components.draw.markup import html

HOW = "How it works"
DIFFERS = "How this differs from the paper"
READING = "Reading the claim check"


def sections(paper: Paper) -> dict[str, str]:
    """The Markdown under each `##` heading of the lesson."""
    text = (paper.assets / "lesson.md").read_text(encoding="utf-8")
    _, *parts = re.split(r"^## (.+)\n", text, flags=re.MULTILINE)
    return {title: body.strip() for title, body in zip(parts[::2], parts[1::2], strict=True)}


def source(paper: Paper) -> str:
    """`method.py` as HTML. Gradio's own view of code has colours that are too faint to read."""
    text = (resources.files(paper.engine) / "method.py").read_text(encoding="utf-8")
    coloured = Markup(highlight(text, PythonLexer(), HtmlFormatter(nowrap=True)))
    return str(
        html(
            '<div class="pp-title">method.py<button class="pp-action" data-save="method.py" '
            'data-text="{}">Download</button></div><pre class="pp-code" tabindex="0">{}</pre>',
            *(text, coloured),
        )
    )


def citation(paper: Paper) -> str:
    """The paper's reference, in Markdown."""
    return f"{paper.authors}. *{paper.title}.* ICLR 2026. <{paper.url}>"
