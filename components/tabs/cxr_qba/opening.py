"""One report: sentences linked to observations and to a drawn chest, with an answer's boxes lit."""

import json
from collections import Counter

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.cxr_qba.spec import PAPER
from components.draw import charts
from components.draw.markup import html, join, legend, tint, titled
from components.draw.planes import Plane
from components.draw.view import Html, Plot, View
from components.tabs.cxr_qba.collection import histogram, take

_STATES = {"present": charts.BAD, "in doubt": charts.BASELINE, "absent": charts.GOOD}


_PARTS = {"main_answer": "Answer", "details": "Detail", "related_information": "Related"}


_HALF = Markup(
    '<path d="M180 52C120 44 66 120 54 322Q110 272 186 296z" fill="#10151c"/><g fill="none" '
    'stroke="#cfd6df" stroke-linecap="round"><path d="M186 70Q130 44 72 52" stroke-width="8" '
    'opacity=".6"/><path d="M190 95Q120 70 88 112M190 130Q105 102 70 156M190 165Q95 138 58 200M190 '
    '200Q88 174 52 244M190 235Q84 212 48 288" stroke-width="7" opacity=".22"/></g><circle cx="42" '
    'cy="72" r="24" fill="#cfd6df" opacity=".35"/>'
)


CHEST = html(
    '<rect width="400" height="400" rx="12" fill="#10151c"/><path d="M160 0v18Q60 26 8 50v70l26 '
    '14L28 400h344l-6-266 26-14V50Q340 26 240 18V0z" fill="#59636f"/>{0}<g transform="matrix(-1 0 '
    '0 1 400 0)">{0}</g><path d="M186 20h28v360h-28z" fill="#cfd6df" opacity=".3"/><path d="M186 '
    '110q42-14 46 22l-2 58q58 40 54 100q-60 22-116 2q-16-50 14-98z" fill="#a7b0bb"/><path d="M200 '
    '22v112l-20 26m20-26l22 26" stroke="#10151c" stroke-width="9" fill="none" opacity=".6"/><g '
    'font-weight="700"><text x="22" y="28" style="fill:#fff;font-size:20px">R</text><text x="378" '
    'y="28" style="fill:#fff;font-size:20px">L</text></g>',
    _HALF,
)


def _state(one: Record) -> str:
    return (
        "absent"
        if one["positiveness"] == "neg"
        else "in doubt"
        if one["certainty"] == "uncertain"
        else "present"
    )


def _shown(result: Result) -> Record | None:
    pairs = result.tables["questions"]
    return next(
        (pair for pair in pairs if pair["id"] == result.settings["question"]),
        next(iter(pairs), None),
    )


def _lit(result: Result) -> set[str]:
    parts = pair["answer"] if (pair := _shown(result)) else []
    return {
        name
        for part in parts
        if part["type"] != "related_information"
        for name in part["observations"]
    }


def _node(one: Record, lit: set[str]) -> Markup:
    kind, finding = (
        "device" if one["category"] == "devices" else "finding",
        next(iter(one["obs_entities"]), ""),
    )
    where = ", ".join(one["regions"] or one["default_regions"])
    return html(
        '<div><button data-set="{}" aria-pressed="{}" style="background:{}" title="{}: '
        '{}">{}{}</button> <small>{}</small></div>',
        json.dumps({"question": f"describe_{kind}:{finding}" if finding else "describe_all"}),
        *(
            json.dumps(one["id"] in lit),
            tint(_STATES[_state(one)] if finding else charts.REFERENCE, 0.45),
            one["id"],
            _state(one),
        ),
        *("↳ " * bool(one["parent"]), one["name"]),
        ("→ " + where + " (default)" * (not one["regions"]))
        if where
        else "unresolved" * (not finding),
    )


def _graph(result: Result) -> Markup:
    nodes, lit = result.tables["observations"], _lit(result)
    rows = [
        (s["text"], s["section"], [one for one in nodes if s["id"] in one["sentences"]])
        for s in result.tables["sentences"]
    ]
    rows.append(
        (
            "Not mentioned, so taken as absent",
            "default",
            [one for one in nodes if not one["from_report"]],
        )
    )
    body = join(
        html(
            '<p class="pp-{}">{}</p><div class="{}">{}</div>',
            *(section, text, "pp-linked" * bool(own), join(_node(one, lit) for one in own)),
        )
        for text, section, own in rows
        if own or section != "default"
    )
    title = Markup("Sentence → finding → region<small>Click a finding.</small>")
    return titled(
        title, html('<div class="pp-graph" tabindex="0">{}</div>{}', body, legend(_STATES))
    )


def _chest(result: Result) -> Markup:
    lit, pair = _lit(result), _shown(result)
    nodes = sorted(
        (one for one in result.tables["observations"] if one["id"] in lit),
        key=lambda one: one["positiveness"],
    )
    boxes = (
        html(
            '<rect x="{}" y="{}" width="{}" height="{}" rx="6" fill="{}" stroke="{}" '
            'stroke-width="3"><title>{}</title></rect>',
            *(
                x1,
                y1,
                x2 - x1,
                y2 - y1,
                tint(_STATES[_state(one)], 0.3),
                _STATES[_state(one)],
                one["summary_sentence"],
            ),
        )
        for one in nodes
        for x1, y1, x2, y2 in one["localization"]
    )
    chest = Plane((0, 1), (0, 1), 400, 400).svg(
        "A drawn chest, with the answer's regions boxed", CHEST + join(boxes)
    )
    if not pair:
        return titled("No question has that grade", html('<div class="pp-chest">{}</div>', chest))
    options = join(
        html(
            '<option value="{}" {}>{question} ({grade})</option>',
            json.dumps({"question": one["id"]}),
            "selected" * (one is pair),
            **one,
        )
        for one in result.tables["questions"]
    )
    parts = join(
        html("<li><small>{}</small> {}</li>", _PARTS[part["type"]], part["text"])
        for part in pair["answer"]
    )
    return html(
        '<div class="pp-title">One of its questions<small>Not for clinical '
        'use.</small></div><select class="pp-asked" name="question" data-picks '
        'aria-label="Question">{}</select><div class="pp-chest">{}<div tabindex="0"><ul>{}</ul><p '
        'class="pp-small"><b>Grade {}</b>{}</p></div></div>',
        *(
            options,
            chest,
            parts,
            pair["grade"],
            f", held there by: {', '.join(pair['limited_by'])}" * bool(pair["limited_by"]),
        ),
    )


def _grades(result: Result) -> Figure:
    counts = Counter(
        (one["grade"], next(iter(one["limited_by"]), "nothing"))
        for one in result.tables["questions"]
    )
    return histogram(
        [{"grade": grade, "limited_by": why, "pairs": n} for (grade, why), n in counts.items()]
    )


def _say(result: Result) -> Markup:
    return html(
        "Its <b>{observations}</b> observations give <b>{questions}</b> questions. {pre_training} "
        "are graded good enough to pre-train on (B), and <b>{fine_tuning}</b> to fine-tune on (A).",
        **result.metrics,
    )


VIEW = View(
    PAPER.experiment("report"), (Html(_graph), Html(_chest)), _say, more=(Plot(_grades), Html(take))
)
