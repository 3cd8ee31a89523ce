"""A paper's written parts: its article, the source of its method, and its citation."""

import re
from importlib import resources
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from backend.core.contract.paper import Paper
from components.draw.markup import html, join
from components.export import links
from components.page import lessons

HOW = "How it works"
DIFFERS = "How this differs from the paper"
READING = "Reading the claim check"


def sections(paper: Paper) -> dict[str, str]:
    """The Markdown under each `##` heading of the article."""
    text = (paper.assets / "article.md").read_text(encoding="utf-8")
    _, *parts = re.split(r"^## (.+)\n", text, flags=re.MULTILINE)
    return {title: body.strip() for title, body in zip(parts[::2], parts[1::2], strict=True)}


def _formula(latex: str, _options: dict[str, Any]) -> str:
    # A wide formula scrolls, so the keyboard must reach it.
    return f'<span class="pp-formula" tabindex="0">{convert(latex, display="block")}</span>'


def _rendered(markdown: str) -> Markup:
    parser = MarkdownIt().enable("table")
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True, renderer=_formula)
    return Markup(parser.render(markdown))


def _source(paper: Paper) -> Markup:
    text = (resources.files(paper.engine) / "method.py").read_text(encoding="utf-8")
    coloured = Markup(highlight(text, PythonLexer(), HtmlFormatter(nowrap=True)))
    return html(
        '<div class="pp-title">method.py<button class="pp-action" data-save="method.py" '
        'data-text="{}">Download</button></div><pre class="pp-code" tabindex="0">{}</pre>',
        *(text, coloured),
    )


def _citation(paper: Paper) -> Markup:
    template = '<p>{0.authors}. <i>{0.title}.</i> ICLR 2026. <a href="{0.url}">{0.url}</a></p>'
    return html(template, paper)


def _for_the_teacher(paper: Paper) -> Markup:
    if not paper.tour:
        return Markup()
    return lessons.notes(paper.tour) + html(
        '<p>Have the class vote on each prediction before anyone clicks. <a href="{}">Start the '
        "tour in projector mode</a>. “Copy link” gives a QR code for the class, and can hide the "
        "controls that you do not want touched.</p>",
        links.write(paper, {}, modes=("projector", "tour")),
    )


def _titled(parts: dict[str, Markup]) -> Markup:
    template = '<div class="pp-article"><h3>{}</h3>{}</div>'
    return join(html(template, title, body) for title, body in parts.items() if body)


def write(paper: Paper) -> dict[str, Markup]:
    """The article's HTML for two of the tab's parts, `claims` and `how`."""
    article = {title: _rendered(text) for title, text in sections(paper).items()}
    how = {
        HOW: article[HOW],
        DIFFERS: article[DIFFERS],
        "The code that runs": _source(paper),
        "For the teacher": _for_the_teacher(paper),
        "Citation": _citation(paper),
    }
    return {"claims": _titled({READING: article[READING]}), "how": _titled(how)}
