"""One round's digits at the two gates, and the way of one of them."""

import json
import math
from collections.abc import Sequence

from markupsafe import Markup
from PIL import Image

from backend.core.contract.results import Record, Result
from backend.core.data.pictures import address
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html, join, legend, titled
from components.draw.planes import Plane, around

_FATES = {
    "kept": ("trained on", charts.GOOD),
    "outside": ("outside the window", charts.REFERENCE),
    "triggered": ("stopped by the trigger", charts.PURPLE),
}


def drawn(pixels: Sequence[int]) -> str:
    """A digit as the `src` of an image."""
    return address(Image.frombytes("L", (8, 8), bytes(255 - 15 * ink for ink in pixels)))


def _picked(result: Result) -> int:
    return int(min(result.settings["picked"], len(result.tables["drawn"]))) - 1


def _root(score: float) -> float:
    """Most scores are small, so their roots are drawn."""
    return math.copysign(math.sqrt(abs(score)), score)


def _digit(box: Plane, row: Record, place: int, picked: bool) -> Markup:
    return html(
        '<g data-set="{}" transform="translate({} {})"><title>Labelled {label}</title><rect '
        'x="-12" y="-12" width="24" height="24" rx="4" fill="{}" {}/><image href="{}" x="-9" '
        'y="-9" width="18" height="18"/><text x="13" y="-6">{}</text></g>',
        *(json.dumps({"picked": place + 1}), box.x(_root(row["score"])), box.y(row["cosine"])),
        *(_FATES[row["fate"]][1], Markup('class="pp-followed"') * picked, drawn(row["pixels"])),
        "✗" * (row["label"] != row["majority"]),
        **row,
    )


def _heading(result: Result, hint: str) -> Markup:
    return html(
        "Round {} draws {} digits<small>{}✗: the model's label is wrong.</small>",
        *(result.metrics["round"], len(result.tables["drawn"]), hint),
    )


def _binned(result: Result) -> Markup:
    """For a saved result that holds each digit's fate, but not what the gates read."""
    bins = []
    for fate, (words, colour) in _FATES.items():
        own = [row for row in result.tables["drawn"] if row["fate"] == fate]
        digits = join(
            html(
                '<span><img src="{}" alt="">{}{}</span>',
                *(drawn(row["pixels"]), row["label"], "✗" * (row["label"] != row["majority"])),
            )
            for row in own
        )
        bins.append(
            html(
                '<p class="pp-label"><b>{}</b> {}</p><div class="pp-sieve" '
                'style="border-color:{}">{}</div>',
                *(len(own), words, colour, digits),
            )
        )
    return titled(_heading(result, ""), join(bins))


def plane(result: Result) -> Markup:
    """Across by the window's reading, and up by the trigger's first."""
    if "limits" not in result.tables:
        return _binned(result)
    rows, (limits,), picked = result.tables["drawn"], result.tables["limits"], _picked(result)
    titles = (
        "1. how far its doubt is from people's usual (√KL)",
        "2. agreement with the seed (cosine)",
    )
    box = Plane(
        around(map(_root, column(rows, "score"))), around(column(rows, "cosine")), 540, 285, titles
    )
    left, right = (box.x(_root(limits[edge])) for edge in ("low", "high"))
    floor = box.y(limits["cosine"]) if "cosine" in limits else box.height
    gates = html(
        '<rect x="{0}" width="{1:.1f}" height="{2}" fill="#009e7322"/><path d="M{0} 0v{3}m{1:.1f} '
        '0V0" stroke="#8b929c" stroke-dasharray="5 4"/><path d="M0 {2}h{4}" stroke="#a06be0" '
        'stroke-dasharray="5 4"/>',
        *(left, right - left, max(floor, 0), box.height, box.width),
    )
    order = sorted(range(len(rows)), key=lambda place: place == picked)
    digits = join(_digit(box, rows[place], place, place == picked) for place in order)
    picture = box.svg("The round's digits, placed by what the two gates read", gates + digits)
    key = legend(dict(_FATES.values()))
    return titled(
        _heading(result, "Click one. "), html('<div class="pp-gates">{}</div>{}', picture, key)
    )


def _test(words: str, value: float, every: list[float], low: float, high: float) -> Markup:
    """A reading among the round's others, over the stretch that passes."""
    box = Plane(around(every), (0, 1), 300, 18)
    start, end = (box.x(min(max(edge, box.across[0]), box.across[1])) for edge in (low, high))
    return html(
        '<p><b>{}</b> {}</p><svg viewBox="0 0 300 18" aria-hidden="true"><rect x="{}" '
        'width="{:.1f}" height="18" fill="#009e7355"/><path d="{}" stroke="#8b929c"/><circle '
        'cx="{}" cy="9" r="6"/>'
        "</svg>",
        *("Passes." if low <= value <= high else "Fails.", words, start, end - start),
        *("".join(f"M{box.x(other)} 4v10" for other in every), box.x(value)),
    )


def way(result: Result) -> Markup:
    """The picked digit's label, its three tests and its fate."""
    rows, (limits,), picked = result.tables["drawn"], result.tables["limits"], _picked(result)
    row, far = rows[picked], float("inf")
    tests = {
        "score": (
            "Window: is it about as sure as people tend to be?",
            limits["low"],
            limits["high"],
        )
    }
    if "trace" in limits:
        reverse, edge = result.settings["trigger"] == "reversed", limits["trace"]
        tests["cosine"] = (
            "Trigger: does it pull the way that the seed does?",
            limits["cosine"],
            far,
        )
        low, high = (edge, far) if reverse else (-far, edge)
        tests["trace"] = ("Trigger: is its effect on held-out digits usual?", low, high)
    steps = join(
        html(
            '<button class="pp-action" data-set="{}">{}</button>',
            *(json.dumps({"picked": (picked + move) % len(rows) + 1}), name),
        )
        for name, move in (("Previous", -1), ("Next", 1))
    )
    body = html(
        '<div class="pp-item"><img src="{0}" alt="The digit"><span>The model says <b>{label}</b>, '
        "{confidence:.0%} sure. Annotators, whom it cannot ask, mostly say <b>{majority}</b>."
        '</span></div><div class="pp-tests">{1}<p>So it is <span class="pp-chip" '
        'style="border-color:{3}">{2}</span></p></div>',
        drawn(row["pixels"]),
        join(_test(w, row[key], column(rows, key), *span) for key, (w, *span) in tests.items()),
        *_FATES[row["fate"]],
        **row,
    )
    return titled(html("Digit {} at the gates{}", picked + 1, steps), body)
