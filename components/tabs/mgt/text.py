"""The text itself: its tokens coloured, its passages, and its place in a table."""

import json

from markupsafe import Markup

from backend.core.contract.results import Record, Result
from components.draw import charts
from components.draw.markup import coloured_text, html, join, scale_key, tint, titled
from components.draw.view import number
from components.tabs.mgt.verdict import HUMAN, MACHINE, badge

WHOLE = 3  # a text of more passages is drawn one passage at a time
LISTED = 200
_NAMES = {"raw": "Raw: each token alone", "calibrated": "Calibrated: neighbours compared notes"}


def _chosen(result: Result) -> Record | None:
    """The passage to draw, or None for all."""
    rows, asked = result.tables["passages"], int(result.settings["passage"])
    if len(rows) > 1 and 1 <= asked <= len(rows):
        return rows[asked - 1]
    return max(rows, key=lambda r: (not r["reason"], r["score"])) if len(rows) > WHOLE else None


def coloured(result: Result, kind: str) -> Markup:
    """Each token tinted by its belief, and after calibration by its weight too."""
    rows, title = result.tables["tokens"], Markup(_NAMES[kind])
    if passage := _chosen(result):
        rows = rows[passage["start"] : passage["stop"]]
        title += html("<small>passage {}</small>", passage["passage"])
    neutral, direction = number(result, f"neutral_{kind}"), number(result, "direction")
    reach = min(2 * min(neutral, 1 - neutral), 0.5) + 1e-9
    tokens = []
    for row in rows:
        if (belief := row[kind]) is None:
            tokens.append((row["token"], "none", "No score"))
            continue
        say, lean = row["weight"] if kind == "calibrated" else 1, direction * (belief - neutral)
        room = min(reach, (1 - neutral if belief > neutral else neutral) + 1e-9)
        colour = tint(MACHINE if lean > 0 else HUMAN, min(abs(lean) / room, 1) * say)
        tokens.append((row["token"], colour, f"{belief:.2f}, with weight {say:.2f}"))
    key = scale_key("human-like", "machine-like", tint(HUMAN, 1), "transparent", tint(MACHINE, 1))
    return titled(title, html('<div class="pp-short">{}</div>{}', coloured_text(tokens), key))


def passages(result: Result) -> Markup:
    """A bar for each passage of a long text. A click draws that passage above."""
    rows, limit = result.tables["passages"], number(result, "threshold")
    if len(rows) < 2:
        return Markup()
    sound, current = [row for row in rows if not row["reason"]], _chosen(result)
    scores = [limit, result.tables["histograms"][-1]["high"], *charts.column(sound, "score")]
    low, high = min(scores), max(scores)

    def height(score: float) -> float:
        return 0.1 + 0.75 * min(max((score - low) / (high - low + 1e-12), 0), 1)

    bars = join(
        html(
            '<button data-set="{0}" data-reveal="view-mgt-detect" title="{1}" aria-label="{1}" '
            'aria-current="{2}"><i style="height:{3:.1%};background:{4}"></i></button>',
            json.dumps({"passage": row["passage"]}),
            f"Passage {row['passage']}: {row['reason'] or format(row['score'], '.3g')}",
            str(row is current).lower(),
            0.05 if row["reason"] else height(row["score"]),
            {None: charts.REFERENCE, True: MACHINE, False: HUMAN}[row["flagged"]],
        )
        for row in rows
    )
    body = (
        '<div class="pp-scroll"><div class="pp-passages" style="min-width:{}px">{}'
        '<span style="bottom:{:.1%}">threshold</span></div></div><p class="pp-small">From the '
        "start of the text to its end; click a bar to read it. Of {:,} passages judged, "
        "<b>{:,} over the threshold</b> (purple); chance gives a human text up to {:.1f}. "
        "Grey ones cannot be judged.</p><br>"
    )
    counts = len(sound), sum(r["flagged"] for r in sound), len(sound) * result.settings["fpr"]
    return titled(
        "Which passages stand out?", html(body, 4 * len(rows), bars, height(limit), *counts)
    )


def table(result: Result) -> Markup:
    """Every text of an uploaded table. A click draws it above."""
    rows = result.tables["texts"]
    if len(rows) == 1:
        return Markup()
    lines = join(
        html(
            '<tr><td>{}</td><td><button class="pp-action" data-set="{}" '
            'data-reveal="view-mgt-detect">{}…</button></td><td>{}</td><td>{}</td>'
            "<td>{} <small>{}</small></td></tr>",
            *(row["item"], json.dumps({"item": row["item"], "passage": 0}), row["start"]),
            *(row["tokens"], "" if row["score"] is None else f"{row['score']:.3g}"),
            *(badge(row), row["reason"]),
        )
        for row in rows[:LISTED]
    )
    body = (
        '<div class="pp-tall" tabindex="0"><table class="pp-list"><tr><th>Item</th><th>Text</th>'
        "<th>Tokens</th><th>Score</th><th>Verdict</th></tr>{}</table></div><br>"
    )
    first = f" (the first {LISTED} are listed; CSV has all)" if len(rows) > LISTED else ""
    flagged = sum(bool(row["flagged"]) for row in rows)
    return titled(f"{flagged:,} of {len(rows):,} texts are flagged{first}", html(body, lines))
