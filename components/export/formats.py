"""A result as a file: CSV, JSON, the Python that repeats it, or a self-contained HTML report."""

import keyword
from collections.abc import Callable
from pathlib import Path, PurePath

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core import catalog
from backend.core.contract.results import Result
from components.draw import saved_results, status
from components.draw.markup import html, join
from components.draw.view import Panel, View
from components.export import documents
from components.export.spreadsheet import to_csv

_NO_NETWORK = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_REPORT = """<h1>{paper.question}</h1>
<p class="pp-small">A run of <code>{result.experiment}</code> in Paperplay \
{result.provenance.version}. The method is from {paper.authors}, “{paper.title}”, ICLR 2026, \
{paper.url}.</p>{claim}{view}
<h2>The numbers</h2>{numbers}<h2>To repeat it</h2><pre>{python}</pre>"""
_VIEW = """<div class="pp-view"><div class="pp-sentence"><p>{}</p></div>{}
<div class="pp-about">{}</div></div>"""
_FRAME = """<iframe title="A result of Paperplay" srcdoc="{}" \
style="width:100%;height:480px;border:0"></iframe>"""


def python(result: Result) -> str:
    """Write the code that repeats a run. It names every setting, to outlive new defaults."""
    _, experiment = catalog.find(result.experiment)
    files = [s.name for s in result.provenance.data if s.is_file and experiment.input]
    lines = [f"input={PurePath(name).name!r},  # the path of your file" for name in files[:1]]
    for name, value in result.settings.items():
        if name in experiment.settings.model_fields:
            plain = not keyword.iskeyword(name)
            lines.append(f"{name}={value!r}," if plain else f"**{{{name!r}: {value!r}}},")
    arguments = "".join(f"    {line}\n" for line in [f"{experiment.name!r},", *lines])
    return f"import paperplay\n\nresult = paperplay.run(\n{arguments})\nprint(result.metrics)\n"


def _static(*patterns: str) -> list[Path]:
    return [file for pattern in patterns for file in sorted(documents.STATIC.glob(pattern))]


def _row(panels: tuple[Panel, ...], result: Result, classes: str) -> Markup:
    cells = []
    for panel in panels:
        drawn = saved_results.picture(panel, result)
        if isinstance(drawn, Figure):
            drawn = html('<div data-figure="{}"></div>', drawn.to_json())
        cells.append(
            html('<div class="pp-panel" style="flex-grow:{}">{}</div>', panel.scale, drawn)
        )
    return html('<div class="{}">{}</div>', classes, join(cells)) if cells else Markup()


def drawn(view: View, result: Result) -> Markup:
    """A result's sentence, pictures and small print."""
    pictures = join(_row(row, result, "pp-pictures") for row in (view.panels, view.under))
    pictures += _row(view.more, result, "pp-more")
    return html(_VIEW, saved_results.sentence(view, result), pictures, status.about(result))


def alone(result: Result, body: str) -> Markup:
    """A page around some of a result's pictures. It holds their scripts, and asks no host."""
    from plotly.offline import get_plotlyjs

    scripts = [Markup(get_plotlyjs())] if "<div data-figure=" in body else []
    scripts.append(documents.text_of(_static("pictures/*.js", "report/*.js")))
    main = html('<main id="tab-{}">{}</main>', catalog.find(result.experiment)[0].id, body)
    return documents.write(
        f"{result.experiment} · Paperplay",
        _NO_NETWORK,
        _static("style.css", "tab-*.css", "report/report.css"),
        main + join(html("<script>{}</script>", script) for script in scripts),
    )


def in_frame(page: str) -> str:
    """A whole page as an element of another, such as a notebook, whose styles it leaves alone."""
    return str(html(_FRAME, str(page)))


def report(view: View, result: Result) -> str:
    """One page that holds a result's pictures and numbers, and the code that repeats it."""
    stated = None if result.claims else result.claim  # a finding's card has its sentence
    body = html(
        _REPORT,
        paper=catalog.find(result.experiment)[0],
        result=result,
        claim=html("<blockquote>{}</blockquote>", stated.statement) if stated else "",
        view=drawn(view, result),
        numbers=saved_results.numbers(result),
        python=python(result),
    )
    return alone(result, body)


def _csv(result: Result) -> tuple[str, str]:
    filled = ((name, rows) for name, rows in result.tables.items() if rows)
    name, table = next(filled, ("metrics", [result.metrics]))
    return f"-{name}.csv", "\ufeff" + to_csv(table)  # the mark tells Excel that it is UTF-8


# A button's label, and what gives the file's ending and its text.
KINDS: dict[str, Callable[[View, Result], tuple[str, str]]] = {
    "CSV": lambda view, result: _csv(result),
    "JSON": lambda view, result: (".json", result.to_json()),
    "Report": lambda view, result: (".html", str(report(view, result))),
    "Python": lambda view, result: (".py", python(result)),
}


def as_download(kind: str, view: View, result: Result) -> dict[str, str]:
    """An export's name and text, for the browser to save. None is left in a served folder."""
    ending, text = KINDS[kind](view, result)
    return {"name": result.experiment + ending, "text": text}
