"""A finding as a student reads it: the effect against zero and the margin, and its checks."""

import re
from collections.abc import Sequence
from typing import cast

from markupsafe import Markup

from backend.core.contract.findings import Finding, FindingOutcome, FindingSpec
from backend.core.contract.numerals import counted, number, percent
from backend.core.contract.results import MIN_ITEMS, TypedResult
from backend.core.contract.rows import ControlRow, FindingTables, NeededRow, SensitivityRow
from components.draw.markup import figures, folded, html, join, titled

FindingsResult = TypedResult[object, FindingTables]
NO_OUTCOME = "no outcome"
MOST_CHANGES_NAMED = 3
_STYLES = {"supported": "good", "contradicted": "bad"}
_RULES = {
    "superiority": "To be supported, the interval must lie above zero, and the effect must reach "
    "the margin.",
    "non-inferiority": "To be supported, the interval must rule out a loss as large as the margin.",
    "equivalence": "To be supported, the whole interval must lie within the margin of zero.",
    "identity": "To be supported, every gap must lie within the margin, which allows for rounding.",
}
_CARD = """<div class="pp-finding"><p>{badge} <b>{place}. {statement}</b></p>{plot}
<p>{numbers} {rule}</p><dl>{terms}</dl></div>"""
_PLOT = """<div class="pp-effect pp-{style}" role="img" aria-label="{label}">
<i class="pp-margin" style="left:{margin:.2%};right:{margin:.2%}"></i><i class="pp-zero"></i>
<i class="pp-reach" style="left:{low:.2%};right:{high:.2%}"></i>
<i class="pp-point" style="left:{effect:.2%}"></i></div>
<div class="pp-effect-axis"><span>{left}</span><span>0</span><span>{right}</span></div>
<p class="pp-small">The scale is the {metric}. The shaded band is the margin, ±{width}.</p>"""


def badge(outcome: FindingOutcome | None) -> Markup:
    """An outcome in words. A check that has not been through the controls has none."""
    words = outcome or NO_OUTCOME
    style = _STYLES.get(words, "neutral")
    return html('<span class="pp-verdict pp-{}">{}</span>', style, words.capitalize())


def interval(low: float | None, high: float | None) -> str:
    """Write an interval's ends, if it has any."""
    return "" if low is None else f"{number(low, signed=True)} to {number(high, signed=True)}"


def cards(result: FindingsResult, specs: Sequence[FindingSpec], first: int = 1) -> Markup:
    """A card for each finding, numbered from `first`. One that the result lacks has no outcome."""
    tested = {finding.id: finding for finding in result.claims}
    return join(_card(result, i, spec, tested.get(spec.id)) for i, spec in enumerate(specs, first))


def _card(result: FindingsResult, place: int, spec: FindingSpec, finding: Finding | None) -> Markup:
    terms = {
        "What would change this outcome": finding and _what_would_change(result, spec, finding),
        "The paper's own figure": spec.theirs,
        "How our scale differs": spec.scale,
        "Registered again": spec.repaired,
    }
    return html(
        _CARD,
        place=place,
        badge=badge(finding.outcome if finding else None),
        statement=(finding or spec).statement,
        plot=_plot(finding) if finding else "",
        numbers=_numbers(finding) if finding else "",
        rule="" if spec.lacking else _RULES[(finding or spec).kind],
        terms=join(html("<dt>{}</dt><dd>{}</dd>", *term) for term in terms.items() if term[1]),
    )


def _plot(finding: Finding) -> Markup:
    """The effect and its interval, on an axis with zero at its middle."""
    if (effect := finding.effect) is None:
        return Markup()
    low, high = (effect if end is None else end for end in (finding.low, finding.high))
    reach = float(f"{1.25 * max(-low, high, 1.6 * finding.margin):.2g}")  # as the axis is labelled
    left, right = number(-reach, 2), number(reach, 2, signed=True)
    if finding.kind in ("superiority", "non-inferiority"):  # the others fail on either side
        left, right = f"{left}: against the finding", f"in its favour: {right}"
    return html(
        _PLOT,
        style=_STYLES.get(finding.outcome, "neutral"),
        label=_numbers(finding),
        margin=(1 - finding.margin / reach) / 2,
        low=(1 + low / reach) / 2,
        high=(1 - high / reach) / 2,
        effect=(1 + effect / reach) / 2,
        left=left,
        right=right,
        metric=finding.metric,
        width=number(finding.margin),
    )


def _numbers(finding: Finding) -> str:
    if finding.effect is None:
        return ""
    ends, sample = interval(finding.low, finding.high), f"n\N{NBSP}=\N{NBSP}{number(finding.n)}"
    if finding.kind == "identity":
        return f"The gaps run from {ends} ({sample}; the unit is one {finding.unit})."
    return (
        f"Against “{finding.baseline}”, the effect is {number(finding.effect, signed=True)} "
        f"({f'95% interval {ends}, ' if ends else ''}{sample}; the unit is one {finding.unit})."
    )


def _what_would_change(result: FindingsResult, spec: FindingSpec, finding: Finding) -> str:
    if finding.effect is None:
        return spec.lacking
    controls = [row for row in result.tables["controls"] if row["finding"] == finding.id]
    needed = cast(list[NeededRow], result.tables.get("needed", []))  # only a user's file has it
    more_data = next((row["sentence"] for row in needed if row["finding"] == finding.id), "")
    if failed := [row["control"] for row in controls if not row["passed"]]:
        return (
            f"The {' and the '.join(failed)} control did not pass, so this run shows nothing "
            "either way. "
        ) + (more_data or "A small run often lacks the power for that: try a larger one.")
    if (finding.n or 0) < MIN_ITEMS:
        return f"An outcome takes a sample of {MIN_ITEMS} or more. {more_data}".strip()
    rows = [row for row in result.tables["sensitivity"] if row["finding"] == finding.id]
    changed = [row for row in rows if row["outcome"] != finding.outcome]
    named = "; ".join(f"“{r['outcome']}” {r['change']}" for r in changed[:MOST_CHANGES_NAMED])
    sentences = [
        f"It would be {named}."
        if changed
        else f"It stays the same under all {len(rows)} changes that are listed below."
    ]
    if (more := len(changed) - MOST_CHANGES_NAMED) > 0:
        sentences.append(f"It also differs after {counted(more, 'other change')}.")
    if finding.outcome == "undecided":
        sentences.append(
            more_data or "Four times the seeds and items would about halve the interval."
        )
    elif finding.kind == "identity" and finding.outcome == "supported":
        sentences.append("One case with a gap past the margin would contradict it.")
    elif finding.kind == "superiority" and finding.outcome == "supported":
        sentences.append(f"A margin above {number(finding.effect)} would end its support.")
    return " ".join(sentences)


def checks(result: FindingsResult) -> Markup:
    """Each finding's controls and sensitivity table, and the tuning, each in a fold."""
    folds = []
    for i, finding in enumerate(result.claims, 1):
        controls = [row for row in result.tables["controls"] if row["finding"] == finding.id]
        varied = [row for row in result.tables["sensitivity"] if row["finding"] == finding.id]
        if controls:
            passed = sum(row["passed"] for row in controls)
            title = f"Finding {i}: {passed} of {len(controls)} controls passed, and "
            body = join(_control(row, finding) for row in controls) + _sensitivity(varied, finding)
            folds.append(folded(f"{title}{counted(len(varied), 'change')} were tried", body))
    if result.claims and (trials := result.tables["tuning"]):
        rows = [
            (r["method"], _options(r["options"]), number(r["value"]), "yes" if r["chosen"] else "")
            for r in trials
        ]
        title = "The tuning, on other seeds and items, which also chose the rival"
        folds.append(folded(title, figures(["Options", "Metric", "Used"], rows)))
    return titled("How the test itself was checked", join(folds)) if folds else Markup()


def _options(stored: str) -> str:
    """A trial's options, with a number such as 1e+07 written out."""
    return re.sub(r"[\d.]+e[+-]\d+", lambda found: number(float(found[0])), stored) or "none"


def _control(row: ControlRow, finding: Finding) -> Markup:
    if finding.kind == "identity":
        wanted = "a gap past the margin" if row["control"] == "positive" else "no gap"
        found = f"It must show {wanted}. The widest is {number(row['value'])}."
    elif row["control"] == "positive":
        low = number(row["value"], signed=True)
        found = f"The test must see this known effect. Its interval starts at {low}."
    else:
        share = percent(row["value"], 1)
        found = f"The test may see an effect in at most 5% of 1,000 tries. It did in {share}."
    return html(
        '<p class="pp-check"><b>The {} control {}.</b> {}. {}</p>',
        *(row["control"], "passed" if row["passed"] else "failed", row["compares"], found),
    )


def _sensitivity(rows: Sequence[SensitivityRow], finding: Finding) -> Markup:
    heads = (
        ["Mean gap", "Extreme gaps"] if finding.kind == "identity" else ["Effect", "95% interval"]
    )
    # Dozens of rows that change nothing would hide the few that do.
    alike = [r for r in rows if r["varies"] == "left out" and r["outcome"] == finding.outcome]
    cells = [
        (
            row["change"][0].upper() + row["change"][1:],
            number(row["effect"], signed=True),
            interval(row["low"], row["high"]),
            row["outcome"],
        )
        for row in rows
        if row not in alike
    ]
    if alike:
        effects = [row["effect"] for row in alike]
        label = f"Leaving one out, in {counted(len(alike), 'way')}"
        cells.append((label, interval(min(effects), max(effects)), "", finding.outcome))
    return figures([*heads, "Outcome"], cells)
