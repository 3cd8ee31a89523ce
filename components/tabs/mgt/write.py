"""The picture and sentence of `mgt.write`: a text as it is written, and then its verdict."""

from markupsafe import Markup

from backend.core.contract.numerals import counted, number
from backend.engines.mgt.outputs import WriteResult
from components.draw.markup import html
from components.tabs.mgt.verdict import badge, text_box

# By whether a machine wrote the text, and whether it is flagged.
_OUTCOMES = {
    (True, True): "A machine wrote it, and was caught.",
    (True, False): "A machine wrote it, and slipped through.",
    (False, True): "A person wrote it: this is a false positive.",
    (False, False): "A person wrote it, so that is right.",
}


def text(result: WriteResult) -> Markup:
    """Show the text so far."""
    written = result.tables["texts"][0]["text"]
    return text_box(result.provenance.data[0].name, written, written)


def say(result: WriteResult) -> Markup:
    """State the verdict, and whether it is right."""
    row = result.tables["texts"][0]
    if "verdict" not in row:
        return html("{}.", counted(len(row["text"].split()), "word"))
    if row["reason"]:
        return html("{} The text is {}.", badge(row), row["reason"])
    machine = result.provenance.data[0].kind == "model-written"
    return html(
        "{} It scores {} against a threshold of {}. {}",
        badge(row),
        number(row["score"]),
        number(row["threshold"]),
        _OUTCOMES[machine, bool(row["flagged"])],
    )
