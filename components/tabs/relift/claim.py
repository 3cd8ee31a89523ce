"""`relift.claim`: each method's accuracy by tier, by mix of tasks, and on unfamiliar questions."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, percent
from backend.engines.relift.outputs import ClaimResult
from components.draw import charts
from components.draw.markup import figures, titled
from components.draw.view import or_nan
from components.tabs.relift.training_charts import COLOURS, TIERS

HEIGHT = 380


def _style(method: str) -> tuple[str, str]:
    """A method's colour, and its dashes: a hybrid with few demonstrations is dotted."""
    family, _, budget = method.partition(" (")
    return COLOURS.get(family, charts.REFERENCE), "dot" if "demos" in budget else "solid"


def by_difficulty(result: ClaimResult) -> Figure:
    """Plot how much RL, SFT and ReLIFT gain over the untrained model, in each tier."""
    title, rows = "Which questions each improves", {r["method"]: r for r in result.tables["scores"]}
    if "Untrained" not in rows:
        return charts.awaited(title, HEIGHT)
    before, labels = rows["Untrained"], [tier.capitalize() for tier in TIERS]
    bars = [
        charts.columns(
            name, COLOURS[name], labels, [or_nan(rows[name][t]) - or_nan(before[t]) for t in TIERS]
        )
        for name in ("RL", "SFT", "ReLIFT")
    ]
    yaxis = {"title": "gain in accuracy", "tickformat": "+.0%"}
    return charts.figure(
        title, bars, HEIGHT, xaxis={"title": "difficulty before training"}, yaxis=yaxis
    )


def by_mix(result: ClaimResult) -> Figure:
    """Plot each trained method's accuracy against the share of questions that RL cannot reach."""
    title = "As more is out of RL's reach"
    if not (rows := result.tables.get("mixes")):
        return charts.awaited(title, HEIGHT, "This result has none.")
    lines = []
    for name in dict.fromkeys(row["method"] for row in rows if row["method"] != "Untrained"):
        colour, dash = _style(name)
        own = [row for row in rows if row["method"] == name]
        x, y = [row["unreachable"] for row in own], [row["accuracy"] for row in own]
        lines.append(charts.line(name, colour, x, y, dash, dots=True))
    shares = sorted({row["unreachable"] for row in rows})
    return charts.figure(
        title,
        lines,
        HEIGHT,
        xaxis={"title": "share of the unseen task", "tickformat": ".0%", "tickvals": shares},
        yaxis={"title": "held-out accuracy", "tickformat": ".0%"},
    )


def unfamiliar(result: ClaimResult) -> Figure:
    """Plot each trained method's accuracy on held-out questions beside that on unfamiliar ones."""
    title = "On numbers of a new kind"
    rows = [r for r in result.tables["scores"] if "unfamiliar" in r and r["method"] != "Untrained"]
    if not rows:
        return charts.awaited(title, HEIGHT, "This result has none.")
    ends = {
        "Held out": [r["accuracy"] for r in rows],
        "Unfamiliar": [r["unfamiliar"] for r in rows],
    }
    return charts.paired_dots(title, [row["method"] for row in rows], ends, "accuracy", HEIGHT)


def scores(result: ClaimResult) -> Markup:
    """Tabulate each method's means over the seeds and the mixes of tasks."""
    rows = [
        [
            row["method"],
            percent(row["accuracy"], 1),
            *(percent(row[tier], 1) for tier in TIERS),
            percent(row.get("unfamiliar"), 1),
            fixed(row["demonstrations"], 0),
        ]
        for row in result.tables["scores"]
    ]
    heads = ["All", *map(str.capitalize, TIERS), "Unfamiliar", "Demonstrations"]
    return titled("Mean accuracy by difficulty, and demonstrations used", figures(heads, rows))
