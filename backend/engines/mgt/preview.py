"""A user's table of texts, as it will be judged or tested on."""

from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload
from backend.core.data import reading
from backend.core.data.reading.previews import Preview, head
from backend.engines.mgt import columns, labelled, submissions
from backend.engines.mgt.settings import MgtDetectSettings, MgtLabelledSettings


def texts(upload: Upload, settings: MgtDetectSettings, preview: Preview) -> None:
    """Show each row's name and text. Documents have no preview: their verdicts show them."""
    if not reading.is_table(upload):
        return
    table = preview.start(columns.read_texts(settings, upload))
    preview.offer_one(table, "column", "Text", lambda: columns.find_texts(table, settings))
    found = submissions.from_table(table, settings)
    heads = ["Name", head("Text", [columns.find_texts(table, settings)])]
    first = 0 if any(one.name for one in found) else 1
    preview.show(
        table, heads[first:], lambda i: [found[i].name, found[i].text][first:], table.notes
    )


def labelled_texts(upload: Upload, settings: MgtLabelledSettings, preview: Preview) -> None:
    """Show whether each row counts as a person's or a machine's, and its text."""
    table = preview.start(labelled.labelled_table(settings, upload))
    preview.offer_one(table, "column", "Text", lambda: columns.find_texts(table, settings))
    preview.offer_one(table, "label_column", "Label", lambda: labelled.find_labels(table, settings))
    found, notes = labelled.from_table(table, settings)
    by_item = {text.item: text for text in found}

    def cells(i: int) -> list[str]:
        if i not in by_item:
            raise InputError("its label is neither human nor machine")
        return ["machine" if by_item[i].machine else "human", by_item[i].text]

    label, text = labelled.find_labels(table, settings), columns.find_texts(table, settings)
    preview.show(table, [head("Label", [label]), head("Text", [text])], cells, notes)
