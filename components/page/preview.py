"""The preview of a visitor's table in HTML. `preview.js` asks for it and acts on its menus."""

from markupsafe import Markup

from backend.core.data.reading.previews import ColumnMenu, Preview, PreviewRow
from components.draw.markup import html, join

LONGEST_CELL, LONGEST_NAME = 400, 80  # characters
_BOX = """<h4>{title}</h4>{fault}<div class="pp-roles">{menus}</div>{table}
<ul class="pp-small">{notes}</ul>{question}"""
_TABLE = """<div class="pp-scroll" tabindex="0" role="region" aria-label="The file's first rows">
<table class="pp-list"><thead><tr><th scope="col">Row</th>{}</tr></thead><tbody>{}</tbody></table>
</div>"""


def write(preview: Preview) -> Markup:
    """The first rows under a menu for each role, with the notes on how the file was read."""
    if not (preview.heads or preview.fault):  # the file is no table
        return Markup()
    heads = (html('<th scope="col">{}</th>', _cut(h, LONGEST_NAME)) for h in preview.heads)
    rows = join(_row(row, len(preview.heads)) for row in preview.rows)
    return html(
        _BOX,
        title="The file cannot be used yet"
        if preview.fault
        else "The first rows, as they will be used",
        fault=preview.fault and html('<p class="pp-error">{}</p>', preview.fault),
        menus=join(map(_menu, preview.menus)),
        table=rows and html(_TABLE, join(heads), rows),
        notes=join(html("<li>{}</li>", note) for note in preview.notes),
        question=preview.question and html("<p data-question><b>{}</b></p>", preview.question),
    )


def _cut(text: str, longest: int) -> str:
    """Leave out a long text's middle, since a prompt's end matters as much as its start."""
    return text if len(text) <= longest else f"{text[: longest // 2]} […] {text[-longest // 2 :]}"


def _row(row: PreviewRow, width: int) -> Markup:
    cells = join(html("<td>{}</td>", _cut(cell, LONGEST_CELL)) for cell in row.cells)
    if row.fault:
        cells = html('<td colspan="{}"><i>Left out: {}.</i></td>', width, row.fault)
    return html('<tr><th scope="row">{}</th>{}</tr>', row.number, cells)


def _menu(menu: ColumnMenu) -> Markup:
    options = join(
        html(
            '<option value="{}"{}>{}</option>',
            value,
            " selected" if name == menu.chosen else "",
            _cut(name, LONGEST_NAME) or "(none)",
        )
        for name, value in menu.options.items()
    )
    template = (
        '<label><span>{0}</span><select aria-label="{0}" data-names="{1}">{2}</select></label>'
    )
    return html(template, menu.label, menu.setting, options)
