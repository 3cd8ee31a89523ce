"""The pictures and sentence of `mgt.detect`: the coloured tokens, the verdict and its limits."""

import json
from typing import Any, Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed, number, percent
from backend.engines.mgt.outputs import (
    DetectResult,
    MgtPassageRow,
    MgtTextRow,
    ScoreName,
    text_label,
)
from backend.engines.mgt.settings import DETECTORS, MANUAL, NON_NATIVE, RATES
from components.draw import charts
from components.draw.markup import coloured_text, html, join, scale_key, tint, titled
from components.draw.view import or_nan
from components.tabs.mgt import field
from components.tabs.mgt.verdict import AUTHOR_COLOURS, HUMAN, MACHINE, badge

MOST_PASSAGES_DRAWN = 3  # a text of more passages is drawn one passage at a time
MOST_TEXTS_LISTED = 200
_REASONS = {
    "not English": "It does not seem to be English, and the thresholds were set on English.",
    "not prose": "It seems to be code, figures or a list, and the thresholds were set on prose.",
    "repetitive": "It repeats itself, which makes any text predictable, whoever wrote it.",
}


def _shown_text(result: DetectResult) -> MgtTextRow:
    item: int = result.settings["item"]
    return result.tables["texts"][item]


def _shown_passage(result: DetectResult) -> MgtPassageRow | None:
    """Choose the passage that was asked for, or a long text's highest-scoring one, or None."""
    rows, asked = result.tables["passages"], int(result.settings["passage"])
    if len(rows) > 1 and 1 <= asked <= len(rows):
        return rows[asked - 1]
    if len(rows) > MOST_PASSAGES_DRAWN:
        return max(rows, key=lambda row: (not row["reason"], row["score"]))
    return None


def _coloured_tokens(
    result: DetectResult, title: str, column: Literal["raw", "calibrated"], neutral: float
) -> Markup:
    """Tint each token by how far its belief is from `neutral`, times any position weight."""
    rows, heading = result.tables["tokens"], html(title)
    if passage := _shown_passage(result):
        rows = rows[passage["start"] : passage["stop"]]
        heading += html("<small>passage {}</small>", passage["passage"])
    # A colour is at full strength this far from neutral, or at 0 or 1 if that is nearer.
    widest = min(2 * min(neutral, 1 - neutral), 0.5) + 1e-9
    tokens = []
    for row in rows:
        if (belief := row[column]) is None:
            tokens.append((row["token"], "none", "No score"))
            continue
        weight = or_nan(row["weight"]) if column == "calibrated" else 1
        towards_machine = result.metrics["direction"] * (belief - neutral)
        full_scale = min(widest, (1 - neutral if belief > neutral else neutral) + 1e-9)
        strength = min(abs(towards_machine) / full_scale, 1) * weight
        colour = tint(MACHINE if towards_machine > 0 else HUMAN, strength)
        tip = f"{fixed(belief)}, with weight {fixed(weight)}.{field.expectation(row)}"
        tokens.append((row["token"], colour, tip))
    key = scale_key("human-like", "machine-like", tint(HUMAN, 1), "transparent", tint(MACHINE, 1))
    return titled(heading, html('<div class="pp-short">{}</div>{}', coloured_text(tokens), key))


def raw_tokens(result: DetectResult) -> Markup:
    """Colour the text by each token's own score."""
    return _coloured_tokens(result, "Raw: each token alone", "raw", result.metrics["neutral_raw"])


def calibrated_tokens(result: DetectResult) -> Markup:
    """Colour the text by each token's belief after calibration."""
    title = "Calibrated: smoothed with neighbours"
    return _coloured_tokens(result, title, "calibrated", result.metrics["neutral_calibrated"])


def _histograms(
    result: DetectResult, score_name: ScoreName, threshold: float, kind: str, text_colour: str
) -> Figure:
    """Draw the reference texts' two histograms, the threshold, and the shown text's score."""
    traces = []
    for author, colour in AUTHOR_COLOURS.items():
        bins = [
            row
            for row in result.tables["histograms"]
            if row["score"] == score_name and row["author"] == author
        ]
        traces.append(
            {
                "type": "bar",
                "name": f"known {author} texts",
                "x": [(row["low"] + row["high"]) / 2 for row in bins],
                "y": [row["share"] for row in bins],
                "marker": {"color": colour, "opacity": 0.55, "line": {"width": 0}},
                "hovertemplate": "%{y:.0%}<extra></extra>",
            }
        )
    score = result.metrics[score_name]
    is_above = score is not None and score >= threshold  # the two labels point away from each other
    shapes = [charts.rule("x", threshold) | {"layer": "above"}]
    labels: list[dict[str, Any]] = [
        {"x": threshold, "text": "threshold", "xanchor": "right" if is_above else "left"}
    ]
    if score is not None and not _shown_text(result)["reason"]:
        line = {"color": text_colour, "width": 3}
        shapes.append(charts.rule("x", score) | {"line": line, "layer": "above"})
        anchor = "left" if is_above else "right"
        labels.append({"x": score, "text": "<b>this text</b>", "xanchor": anchor})
    detector = DETECTORS[result.settings["detector"]]
    return charts.figure(
        "",
        traces,
        165,
        barmode="overlay",
        bargap=0,
        margin={"l": 8, "r": 12, "t": 18, "b": 8},
        xaxis={"title": f"{kind} {detector} score", "zeroline": False},
        yaxis={"visible": False},
        shapes=shapes,
        annotations=[
            label | {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
            for label in labels
        ],
    )


def raw_histograms(result: DetectResult) -> Figure:
    """Place the text's raw score among those of the reference texts."""
    return _histograms(result, "raw_score", result.metrics["raw_threshold"], "raw", charts.BASELINE)


def calibrated_histograms(result: DetectResult) -> Figure:
    """Place the text's calibrated score among those of the reference texts."""
    return _histograms(result, "score", result.metrics["threshold"], "calibrated", charts.PAPER)


def _flagged_count(rows: list[MgtTextRow]) -> str:
    flagged = sum(bool(row["flagged"]) for row in rows)
    return (
        f"{number(flagged)} of {number(len(rows))} texts {'is' if flagged == 1 else 'are'} flagged"
    )


def _text_list(result: DetectResult) -> Markup:
    """List every text of an uploaded table. A click draws that text in the main view."""
    rows = result.tables["texts"]
    if len(rows) == 1:
        return Markup()
    lines = join(
        html(
            "<tr><td>{}</td>"
            '<td><button class="pp-action" data-set="{}" data-reveal="view-mgt-detect">{}…</button>'
            "</td><td>{}</td><td>{}</td><td>{} <small>{}</small></td></tr>",
            text_label(row),
            json.dumps({"item": row["item"], "passage": 0}),
            row["start"],
            number(row["tokens"]),
            "" if row["score"] is None else number(row["score"]),
            badge(row),
            row["reason"],
        )
        for row in rows[:MOST_TEXTS_LISTED]
    )
    table = html(
        '<div class="pp-tall" tabindex="0"><table class="pp-list">'
        "<tr><th>Name</th><th>Text</th><th>Tokens</th><th>Score</th><th>Verdict</th></tr>"
        "{}</table></div><br>",
        lines,
    )
    title = _flagged_count(rows)
    if len(rows) > MOST_TEXTS_LISTED:
        title += f" (the first {MOST_TEXTS_LISTED} are listed; CSV has all)"
    return titled(title, table)


def _passage_bars(result: DetectResult) -> Markup:
    """Draw a bar for each passage of a long text. A click draws that passage in the main view."""
    rows = result.tables["passages"]
    if len(rows) < 2:
        return Markup()
    threshold, shown = result.metrics["threshold"], _shown_passage(result)
    judged = [row for row in rows if not row["reason"]]
    scores = [threshold, result.tables["histograms"][-1]["high"], *(row["score"] for row in judged)]
    low, high = min(scores), max(scores)

    def height(score: float) -> float:
        return 0.1 + 0.75 * min(max((score - low) / (high - low + 1e-12), 0), 1)

    bars = join(
        html(
            '<button data-set="{setting}" data-reveal="view-mgt-detect" title="{label}" '
            'aria-label="{label}" aria-current="{current}">'
            '<i style="height:{height:.1%};background:{colour}"></i></button>',
            setting=json.dumps({"passage": row["passage"]}),
            label=f"Passage {row['passage']}: {row['reason'] or number(row['score'])}",
            current=str(row is shown).lower(),
            height=0.05 if row["reason"] else height(row["score"]),
            colour={None: charts.REFERENCE, True: MACHINE, False: HUMAN}[row["flagged"]],
        )
        for row in rows
    )
    body = html(
        '<div class="pp-scroll"><div class="pp-passages" style="min-width:{}px">{}'
        '<span style="bottom:{:.1%}">threshold</span></div></div>'
        '<p class="pp-small">From the start of the text to its end; click a bar to read it. '
        "Of {} judged, <b>{} over the threshold</b> (purple); chance gives a human "
        "text up to {}. Grey ones cannot be judged.</p><br>",
        4 * len(rows),
        bars,
        height(threshold),
        counted(len(judged), "passage"),
        number(sum(bool(row["flagged"]) for row in judged)),
        fixed(len(judged) * result.settings["fpr"], 1),
    )
    return titled("Which passages stand out?", body)


def _error_rates(result: DetectResult) -> Markup:
    """List how many held-out texts are flagged under the same settings."""
    if not (rows := result.tables["error_rates"]):
        return Markup()
    lines = join(
        html(
            "<tr><td>{texts}</td><td>{count}</td>"
            "<td><b>{written}</b> <small>({low} to {high})</small></td>"
            '<td style="width:30%"><svg aria-hidden="true">'
            '<rect width="{share:.1%}" height="9" fill="{colour}"/></svg></td></tr>',
            texts=row["texts"],
            count=f"{number(row['flagged'])} of {number(row['n'])}",
            written=percent(row["share"], 1),
            share=row["share"],
            low=percent(row["low"]),
            high=percent(row["high"]),
            colour=tint(MACHINE, 1) if row["machine"] else charts.BAD,
        )
        for row in rows
    )
    table = (
        '<div class="pp-scroll"><table class="pp-list"><tr><th>Texts</th><th>Flagged</th>'
        '<th colspan="2">Share <small>(95% interval)</small></th></tr>{}</table></div>'
        '<p class="pp-small">{}</p>'
    )
    note = (
        "Recorded for this detector, iterations and false-positive rate, on texts that the fit "
        "never saw. People wrote all the essays. Other writers, and newer machines, may fare "
        "differently."
    )
    if result.settings["calibration"]:
        note = "Counted on your calibration's own texts. Other kinds of text may fare differently."
    return titled(
        "How many people are accused, and how many machines caught?", html(table, lines, note)
    )


def details(result: DetectResult) -> Markup:
    """Show a table's texts, a long text's passages, the field, and how often verdicts are wrong."""
    return _text_list(result) + _passage_bars(result) + field.draw(result) + _error_rates(result)


def say(result: DetectResult) -> Markup:
    """State the verdict. Of several texts, say first how many are flagged and which is shown."""
    if len(rows := result.tables["texts"]) == 1:
        return _verdict(result)
    shown = text_label(_shown_text(result))
    return html(
        "<b>{}.</b> The pictures show “{}”: {}", _flagged_count(rows), shown, _verdict(result)
    )


def _verdict(result: DetectResult) -> Markup:
    """The verdict on the shown text, with its limits."""
    row = _shown_text(result)
    if row["reason"] in _REASONS:
        return html("{} {}", badge(row), _REASONS[row["reason"]])
    if row["reason"]:
        fewest = result.metrics["fewest_tokens"]
        return html(
            "{} It is too short: {}, and this detector needs {} (about {} words).",
            badge(row),
            counted(row["tokens"], "token"),
            fixed(fewest, 0),
            fixed(0.9 * fewest, 0),
        )
    passages = result.tables["passages"]
    passage_count = ""
    if len(passages) > 1:
        flagged = sum(bool(passage["flagged"]) for passage in passages)
        passage_count = (
            f" Passages over the threshold: {number(flagged)} of {number(len(passages))}."
        )
    caution = "A score is no proof of who wrote it."
    if row["flagged"] and result.provenance.data == [MANUAL]:
        caution += (
            " People wrote this one, in Python's manual, which the scorer may have memorised."
        )
    elif not row["flagged"] and result.provenance.data[0].kind == "model-written":
        caution += " A model wrote this one."
    non_native = join(
        f" These settings flagged {rate['flagged']} of {rate['n']} essays by non-native writers."
        for rate in result.tables["error_rates"]
        if rate["texts"] == NON_NATIVE
    )
    humans_below = or_nan(result.metrics["human_below"])
    rank = f"higher than {percent(min(humans_below, 0.99))} of"
    if humans_below < 0.01:
        rank = "lower than nearly all"
    rate = result.metrics.get("supported_fpr", result.settings["fpr"])
    room = ""
    if (
        not (row["flagged"] or result.settings["calibration"])
        and round(humans_below + rate, 2) >= 1
    ):
        room = ", which is set for the kind of human writing that scores highest"
    unsmoothed = ""
    if not result.settings["iterations"]:
        unsmoothed = " With 0 iterations, calibration only fades the start."
    return html(
        "{} It scores {}, {} known human texts of its length, {} the threshold for {} false "
        "positives{}.{}{} <b>{}</b>{}",
        badge(row),
        number(row["score"]),
        rank,
        "and above" if row["flagged"] else "yet below" if room else "and below",
        RATES[rate],
        room,
        unsmoothed,
        passage_count,
        caution,
        non_native,
    )
