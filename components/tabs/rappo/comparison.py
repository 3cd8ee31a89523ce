"""The figures that `rappo.pairs` and `rappo.train` share: a batch, the drops, and accuracy."""

import math
from collections.abc import Sequence

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, percent
from backend.engines.rappo.findings import LOSS_NAMES
from backend.engines.rappo.outputs import (
    ComparisonResult,
    Fate,
    RappoBatchRow,
    RappoDroppedPairRow,
    RappoPairRow,
)
from components.draw import charts
from components.draw.markup import html, join, legend, titled

COLOURS = {
    "RAPPO": charts.PAPER,
    **dict.fromkeys(LOSS_NAMES.values(), charts.BASELINE),
    "Random dropping": charts.REFERENCE,
    "No gate": charts.PURPLE,
}
MOST_DROPPED_SHOWN = 6
_FATES: dict[Fate, tuple[str, str]] = {  # the word beside a pair's bar, and the bar's colour
    "dropped": ("dropped", charts.PAPER),
    "kept": ("", charts.BASELINE),
    "safe": ("aligned", charts.REFERENCE),
}


def loss_name(result: ComparisonResult) -> str:
    """The loss that a result was trained with. Earlier releases had only DPO."""
    return LOSS_NAMES[result.settings.get("loss", "dpo")]


def accuracy(result: ComparisonResult) -> Figure:
    """Each method's accuracy on held-out pairs, as a bar that starts at chance."""
    rows = result.tables["methods"]
    accuracies = [row["accuracy"] for row in rows]
    names = ("RAPPO", loss_name(result), "Random dropping", "No gate")  # some may be yet to come
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(len(rows))),
        "x": [value - 0.5 for value in accuracies],
        "base": 0.5,
        "width": 0.55,
        "text": [percent(value, 1) for value in accuracies],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": [COLOURS[row["method"]] for row in rows]},
        "hoverinfo": "text",
    }
    return charts.figure(
        "Accuracy on held-out pairs",
        [bars],
        240,
        xaxis={
            "title": "pairs moved the right way (chance: 50%)",
            "range": [min([0.5, *accuracies]), 1],
            "tickformat": ".0%",
        },
        yaxis=charts.rows_axis([charts.label(name, 10, 2) for name in names]),
    )


def most_dropped(pairs: Sequence[RappoPairRow | RappoDroppedPairRow]) -> Markup:
    """A table of the pairs that RAPPO dropped most over the whole run."""
    title = "Pairs that RAPPO dropped most"
    rows = sorted((row for row in pairs if row["dropped"]), key=lambda row: -row["dropped"])
    if not rows:
        return titled(title, html('<p class="pp-small">None.</p>'))
    flipped_chip = html('<span class="pp-chip pp-flipped">flipped</span>')
    body = join(
        html(
            "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>",
            row["prompt"],
            row["chosen"],
            row["rejected"],
            flipped_chip if row["flipped"] else "",
        )
        for row in rows[:MOST_DROPPED_SHOWN]
    )
    table = html(
        '<div class="pp-scroll" tabindex="0"><table class="pp-list pp-answers"><thead><tr>'
        "<th>Prompt</th><th>Chosen</th><th>Rejected</th><td></td>"
        "</tr></thead><tbody>{}</tbody></table></div>",
        body,
    )
    return titled(title, table)


def _batch_line(row: RappoBatchRow, largest_loss: float) -> Markup:
    word, colour = _FATES[row["fate"]]
    return html(
        '<div class="pp-{fate}" title="{prompt}… Chosen: {chosen} Rejected: {rejected} '
        'Loss {loss}, reference margin {margin}.">'
        "<b>{mark}</b><span>{chosen}</span><span>{rejected}</span>"
        '<p><i style="width:{width:.0%};background:{colour}"></i>{word}</p></div>',
        fate=row["fate"],
        prompt=row["prompt"],
        chosen=row["chosen"],
        rejected=row["rejected"],
        loss=fixed(row["loss"]),
        margin=fixed(row["reference"], 1, signed=True),
        mark="✗" if row["flipped"] else "",
        width=0.55 * row["loss"] / largest_loss,
        colour=colour,
        word=word,
    )


def batch(result: ComparisonResult) -> Markup:
    """The pairs of one batch with their losses and fates, the hardest pair first."""
    rows = sorted(result.tables["batch"], key=lambda row: -row["loss"])
    largest_loss = max(2 * math.log(2), rows[0]["loss"])
    key = {
        "largest loss: dropped": charts.PAPER,
        "trained on": charts.BASELINE,
        "aligned: the reference model agrees": charts.REFERENCE,
    }
    body = html(
        '<div class="pp-batch" tabindex="0"><div class="pp-small"><b></b>'
        "<span>Chosen (labelled better)</span><span>Rejected</span><p>Loss</p></div>{}</div>{}",
        join(_batch_line(row, largest_loss) for row in rows),
        legend(key),
    )
    title = Markup("One batch, by loss")
    if result.settings["noise"]:
        title += Markup("<small>✗: we flipped its label. RAPPO is not told.</small>")
    return titled(title, body)
