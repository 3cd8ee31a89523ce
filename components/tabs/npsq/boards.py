"""One question: each choice's surprise, the part that the question removes, and who picks it."""

import functools
import json
from pathlib import Path
from string import ascii_uppercase

from markupsafe import Markup

from backend.core.contract.results import Record, Result
from backend.core.models import hub
from backend.engines.npsq.settings import NONE, PLANTS, SCORES
from backend.engines.npsq.spec import PAPER
from components.draw import charts
from components.draw.markup import html, join, legend, titled

_CHIPS = {"likelihood": "Likelihood", "normalised": "Normalised", "pmi": "PMI", "npsq": "NPSQ"}
_RULES = {
    "likelihood": "picks the least surprise left (grey and striped).",
    "normalised": "picks the least left per character.",
    "pmi": "picks the longest blue bar.",
    "npsq": "picks the bar with the largest blue share.",
}
_AFTER = {
    "shuffle": "After shuffling",
    "pad": "After padding a choice",
    "hide": "After hiding the question",
}
_PARTS = {
    "surprise that stays": charts.REFERENCE,
    "removed by the question": charts.PAPER,
    "added by it": "repeating-linear-gradient(45deg,#8b929c 0 3px,#d55e00 3px 6px)",
}


def model_name(name: str) -> str:
    """A model as the page calls it."""
    return hub.language_model_options().get(name, Path(name).name)


def opening(question: str, choices: list[str], **more: object) -> str:
    """The settings that bring a question into this view, as `page.js` takes them."""
    return json.dumps(
        {"question": question, "choices": choices, "story": False, "opening": ""} | more
    )


@functools.cache
def _picker() -> Markup:
    lines = (PAPER.assets / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    options = join(
        html('<option value="{}">{}</option>', opening(q["question"], q["choices"]), q["question"])
        for q in map(json.loads, lines)
    )
    return html(
        '<select data-picks name="question" aria-label="Pick a question">'
        "<option selected disabled>Pick another question…</option>{}</select>",
        options,
    )


def _rows(result: Result, model: str, stage: str) -> list[Record]:
    return [r for r in result.tables["stages"] if (r["model"], r["stage"]) == (model, stage)]


def _chip(score: str, flipped: bool = False) -> Markup:
    return html(
        '<span class="pp-chip{}" style="border-color:{}">{}{}</span>',
        " pp-flipped" * flipped,
        charts.PAPER if score == "npsq" else charts.BASELINE,
        *("→ " * flipped, _CHIPS[score]),
    )


def _choice(row: Record, reach: float) -> Markup:
    lq, l0 = row["lq"], row["l0"]
    parts = (min(-lq, -l0), max(lq - l0, 0), max(l0 - lq, 0))
    bar = join(
        html('<i style="width:{:.1%};background:{}" title="{}: {:.1f} nats"></i>', *part)
        for (name, colour), size in zip(_PARTS.items(), parts, strict=True)
        if size and (part := (0.72 * size / reach, colour, name, size))
    )
    name = f"{ascii_uppercase[row['option']]}. {row['text']}"
    return html(
        '<div class="pp-choice"><p><span title="{0}">{1}{0}</span>{2}</p>'
        "<div>{3}<span>{4:.1f} → {5:.1f} · <b>{6}</b></span></div></div>",
        name,
        Markup("<b>Planted:</b> ") if row["origin"] is None else "",
        join(_chip(score, score in row["flipped"]) for score in row["picked_by"]),
        *(bar, abs(l0), abs(lq), "" if row["npsq"] is None else f"{row['npsq']:.0%}"),
    )


def _board(title: str, body: Markup) -> Markup:
    return html(
        '<div><div class="pp-label">{}</div><div class="pp-board" tabindex="0">{}</div></div>',
        *(title, body),
    )


def _pick(rows: list[Record], score: str) -> str:
    picked = [row["text"] for row in rows if score in row["picked_by"]]
    return picked[0] if len(picked) == 1 else "a tie"


def _pair(result: Result, model: str) -> Markup:
    """Before and after, on one scale. With no trick, the rules stand where "after" would."""
    before, after = (_rows(result, model, stage) for stage in ("before", "after"))
    reach = max(-min(row["lq"], row["l0"]) for row in before + after) or 1
    left = _board("Before" if after else "The choices", join(_choice(r, reach) for r in before))
    if after:
        title = _AFTER.get(result.settings["plant"], "After planting a choice")
        right = _board(title + " (→ marks a flipped pick)", join(_choice(r, reach) for r in after))
    else:
        rules = join(
            html("<p>{} <span>{}</span><b>{}</b></p>", _chip(score), rule, _pick(before, score))
            for score, rule in _RULES.items()
        )
        right = _board("What each score picks", html('<div class="pp-rules">{}</div>', rules))
    return html('<div class="pp-pair">{}{}</div>', left, right)


def main(result: Result) -> Markup:
    """The first model's boards."""
    figures = "Figures: surprise (−log probability, nats) without → with the question, and NPSQ."
    key = legend(_PARTS, figures)
    title = html(
        '<div class="pp-heading">How much surprise the question removes{}</div>', _picker()
    )
    return titled(title, _pair(result, result.tables["stages"][0]["model"]) + key)


def further(result: Result) -> Markup:
    """The second model's boards, if there is one, and the two prompts."""
    prompts = result.tables["prompts"][0]
    shown = '<div><div class="pp-label">{}</div><pre class="pp-text">{} <b>…</b></pre></div>'
    pair = html(shown, "With the question", prompts["with_question"]) + html(
        shown, "Without it", prompts["without_question"]
    )
    both = titled(
        "The two prompts that each choice follows", html('<div class="pp-pair">{}</div>', pair)
    )
    first, last = (result.tables["stages"][i]["model"] for i in (0, -1))
    if first == last:
        return both
    return titled(f"The same with {model_name(last)}", _pair(result, last)) + Markup("<br>") + both


def _names(scores: list[str]) -> str:
    return ", ".join(name for score, name in SCORES.items() if score in scores)


def say(result: Result) -> Markup:
    """Who was fooled or flipped, or else who agrees."""
    trick, model = result.settings["plant"], result.tables["stages"][0]["model"]
    rows = _rows(result, model, "before" if trick == NONE else "after")
    ours = _pick(rows, "npsq")
    tied = sum("npsq" in row["picked_by"] for row in rows) > 1
    short = ours if len(ours) <= 50 else ours[:49] + "…"
    npsq = html("NPSQ ends in a tie") if tied else html("NPSQ picks “{}”", short)
    if trick == "hide":
        pick = _pick(rows, "likelihood")
        return html(
            "With no question, log-likelihood <b>still picks “{}”</b>. {}.", pick[:50], npsq
        )
    if trick in PLANTS and (fooled := rows[-1]["picked_by"]):
        return html("The planted choice <b>fools {}</b>. {}.", _names(fooled), npsq)
    if flipped := [score for row in rows for score in row["flipped"]]:
        return html("The trick <b>flips {}</b>. {}.", _names(flipped), npsq)
    if trick != NONE:
        return html("<b>No score changes its pick.</b> {}.", npsq)
    if others := [score for score in SCORES if _pick(rows, score) != ours]:
        return html("{}, <b>unlike {}</b>.", npsq, _names(others))
    return html("<b>All four scores agree</b> on “{}”.", short)
