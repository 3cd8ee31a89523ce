"""The verdict, the score's place among known texts, and how often such verdicts are wrong."""

from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.mgt import manual
from backend.engines.mgt.settings import DETECTORS, NON_NATIVE, RATES
from components.draw import charts
from components.draw.markup import html, join, tint, titled
from components.draw.view import number

HUMAN, MACHINE = charts.GOOD, charts.PURPLE
_STYLES = {"flagged": "flagged", "not flagged": "holds", "cannot tell": "unresolved"}
_REASONS = {
    "not English": "It does not seem to be English, and the thresholds were set on English.",
    "not prose": "It seems to be code, figures or a list, and the thresholds were set on prose.",
    "repetitive": "It repeats itself, which makes any text predictable, whoever wrote it.",
}


def badge(row: Record) -> Markup:
    """A text's verdict in a word or two."""
    word = row["verdict"]
    return html('<span class="pp-verdict pp-{}">{}</span>', _STYLES[word], word.capitalize())


def shown(result: Result) -> Record:
    """The row of the text that is drawn."""
    row: Record = result.tables["texts"][result.settings["item"]]
    return row


def say(result: Result) -> Markup:
    """The verdict, with its limits."""
    row = shown(result)
    if row["reason"]:
        fewest = number(result, "fewest_tokens")
        short = (
            f"It is too short: {row['tokens']} tokens, and this detector needs {fewest:.0f} "
            f"(about {0.9 * fewest:.0f} words)."
        )
        return html("{} {}", badge(row), _REASONS.get(row["reason"], short))
    below = number(result, "human_below")
    learners = [r for r in result.tables["error_rates"] if r["texts"] == NON_NATIVE]
    parts = result.tables["passages"]
    crossing = sum(bool(part["flagged"]) for part in parts)
    caution = "A score is no proof of who wrote it."
    if row["flagged"] and result.provenance.data == [manual.SOURCE]:
        caution += (
            " People wrote this one, in Python's manual, which the scorer may have memorised."
        )
    return html(
        "{} It scores {:.3g}, higher than {} of known human texts of its length, and {} the line "
        "for {} false alarms.{} <b>{}</b>{}",
        badge(row),
        row["score"],
        f"{min(below, 0.99):.0%}",
        "above" if row["flagged"] else "below",
        RATES[result.settings["fpr"]],
        f" Passages above that line: {crossing:,} of {len(parts):,}." if parts[1:] else "",
        caution,
        join(
            f" These settings flagged {r['flagged']} of {r['n']} essays by non-native writers."
            for r in learners
        ),
    )


def place(result: Result, prefix: str) -> Figure:
    """Two histograms, the threshold, and the text."""
    name, traces = f"{prefix}score", []
    for author, colour in (("human", HUMAN), ("machine", MACHINE)):
        bins = [
            r for r in result.tables["histograms"] if (r["score"], r["author"]) == (name, author)
        ]
        traces.append(
            {
                "type": "bar",
                "name": f"known {author} texts",
                "x": [(row["low"] + row["high"]) / 2 for row in bins],
                "y": charts.column(bins, "share"),
                "marker": {"color": colour, "opacity": 0.55, "line": {"width": 0}},
                "hovertemplate": "%{y:.0%}<extra></extra>",
            }
        )
    limit, value = number(result, f"{prefix}threshold"), result.metrics[name]
    shapes = [charts.rule("x", limit) | {"layer": "above"}]
    to_left = value is not None and value >= limit
    notes: list[dict[str, Any]] = [
        {"x": limit, "text": "threshold", "xanchor": "right" if to_left else "left"}
    ]
    if value is not None and not shown(result)["reason"]:
        line = {"color": charts.BASELINE if prefix else charts.PAPER, "width": 3}
        shapes.append(charts.rule("x", value) | {"line": line, "layer": "above"})
        side = "left" if to_left else "right"
        notes.append({"x": value, "text": "<b>this text</b>", "xanchor": side})
    kind = "raw" if prefix else "calibrated"
    return charts.figure(
        "",
        traces,
        165,
        barmode="overlay",
        bargap=0,
        margin={"l": 8, "r": 12, "t": 18, "b": 8},
        xaxis={
            "title": f"{kind} {DETECTORS[result.settings['detector']]} score",
            "zeroline": False,
        },
        yaxis={"visible": False},
        shapes=shapes,
        annotations=[
            note | {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
            for note in notes
        ],
    )


def error_rates(result: Result) -> Markup:
    """What the same settings did to known texts."""
    if not (rows := result.tables["error_rates"]):
        return Markup()
    lines = join(
        html(
            "<tr><td>{}</td><td>{}</td><td><b>{:.1%}</b> <small>({:.0%} to {:.0%})</small></td>"
            '<td style="width:30%"><svg aria-hidden="true"><rect width="{:.1%}" height="9" '
            'fill="{}"/></svg></td></tr>',
            *(row["texts"], f"{row['flagged']} of {row['n']}", row["share"], row["low"]),
            *(row["high"], row["share"], tint(MACHINE, 1) if row["machine"] else charts.BAD),
        )
        for row in rows
    )
    table = (
        '<div class="pp-scroll"><table class="pp-list"><tr><th>Texts</th><th>Flagged</th>'
        '<th colspan="2">Share <small>(95% interval)</small></th></tr>{}</table></div>'
        '<p class="pp-small">Recorded for this detector, rounds and false-alarm setting, '
        "on texts that the fit never saw. People wrote all the essays, and no essay was fitted to. "
        "Other writers, and newer machines, may fare differently.</p>"
    )
    return titled("How many people are accused, and how many machines caught?", html(table, lines))
