"""The instant view: signal, embedding and votes. Each holds every frame, for `player.js`."""

import json
from collections.abc import Callable, Sequence

import numpy as np
from markupsafe import Markup

from backend.core.contract.results import Result
from backend.engines.emg.spec import NAMES, POSED, STRIP_RATE
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import frames, html, join, titled
from components.draw.view import number

_ROW = 20  # the height of an electrode's trace, in the strip's own units


def _now(result: Result) -> int:
    return int(number(result, "window"))


def _short(gesture: int) -> str:
    return NAMES[gesture].removesuffix(" finger")


def _colours(result: Result) -> dict[int, str]:
    """Each candidate's colour, on the map and in the votes alike."""
    rows = result.tables["votes"]
    kinds = {r["gesture"]: charts.BASELINE if r["unseen"] else charts.REFERENCE for r in rows}
    return kinds | {POSED: charts.PURPLE, result.settings["gesture"]: charts.GOOD}


def _traces(channels: Sequence[Sequence[float]]) -> Markup:
    """Heights go by the square root, or the loud electrodes would flatten the rest."""
    heights = np.sqrt(channels)
    heights *= 1.15 * _ROW / max(float(np.quantile(heights, 0.995)), 1e-9)
    return join(
        html(
            '<path d="M0,{0}L{1}V{0}z" fill="#8b929c" fill-opacity=".75"/>',
            base,
            " ".join(f"{x},{base - height:.0f}" for x, height in enumerate(row)),
        )
        for base, row in zip(range(_ROW, _ROW * len(heights) + 1, _ROW), heights, strict=True)
    )


def _electrode(number: int, dead: int) -> Markup:
    return html(
        '<button data-set="{}" aria-pressed="{}" aria-label="Cut off electrode {n}">{n}</button>',
        json.dumps({"dead": 0 if number == dead else number}),
        str(number == dead).lower(),
        n=number,
    )


def signal(result: Result) -> Markup:
    """The gesture's test repetitions, with the window that the model hears."""
    strip, windows, now = result.tables["strip"], result.tables["windows"], _now(result)
    channels = [column(strip, name) for name in strip[0]]
    starts = [round(row["seconds"] * STRIP_RATE, 1) for row in windows]
    body = html(
        '<div class="pp-strip"><div>{}</div><svg viewBox="0 0 {} {}" preserveAspectRatio="none" '
        'role="img" aria-label="The signal of each electrode over {:.0f} seconds">{}'
        '<rect {} width="{}" height="100%" fill="#2b8cd640" stroke="#2b8cd6" '
        'vector-effect="non-scaling-stroke"/></svg><input type="range" name="moment" max="{}" '
        'value="{}" data-scrubs="moment" aria-label="Scrub through the recording"></div>',
        join(_electrode(i + 1, result.settings["dead"]) for i in range(len(channels))),
        *(len(strip), _ROW * len(channels), len(strip) / STRIP_RATE, _traces(channels)),
        *(frames(now, x=starts), STRIP_RATE, len(windows) - 1, now),
    )
    title = html(
        '1. One second of EMG<button class="pp-play" name="play" data-plays>Play</button>'
        "<small>Click a number to cut that electrode.</small>"
    )
    return titled(title, body)


def _placer(values: Sequence[float], low: float, high: float) -> Callable[[float], float]:
    """Maps values onto the stretch from `low` to `high` percent."""
    least, most = min(values), max(values)
    return lambda value: round(low + (high - low) * (value - least) / (most - least or 1), 1)


def _labels(places: dict[int, tuple[float, float]], colours: dict[int, str]) -> Markup:
    """Names at their gestures' centres, nudged apart. The seen ones give way to the others."""
    taken: list[tuple[float, float]] = []
    labels = []
    for gesture in sorted(places, key=lambda g: colours[g] == charts.REFERENCE):
        x, y = places[gesture]
        free = (
            at
            for at in (y + step for step in (-7, 11, -15, 19, -23, 27))
            if 7 < at < 98 and all(abs(x - u) > 15 or abs(at - v) > 7 for u, v in taken)
        )
        taken.append((x, next(free, y)))
        kind = "pp-seen" * (colours[gesture] == charts.REFERENCE)
        label = '<text x="{:.1f}%" y="{:.1f}%" class="{}">{}</text>'
        labels.append(html(label, *taken[-1], kind, _short(gesture)))
    return join(labels)


def embedding(result: Result) -> Markup:
    """The example poses in two dimensions, and where the window lands among them."""
    poses, windows, now = result.tables["poses"], result.tables["windows"], _now(result)
    xs, ys = zip(*column(windows, "place"), *((r["x"], r["y"]) for r in poses), strict=True)
    across, down, colours = _placer(xs, 9, 91), _placer(ys, 92, 10), _colours(result)
    places = {
        g: np.array([(across(r["x"]), down(r["y"])) for r in poses if r["gesture"] == g])
        for g in column(result.tables["votes"], "gesture")
    }
    dots = join(
        html(
            '<g fill="{}" opacity=".55">{}</g>',
            colours[gesture],
            join(html('<circle cx="{}%" cy="{}%" r="3"/>', x, y) for x, y in own),
        )
        for gesture, own in places.items()
    )
    x1, x2 = ([f"{across(r[end][0])}%" for r in windows] for end in ("place", "nearest"))
    y1, y2 = ([f"{down(r[end][1])}%" for r in windows] for end in ("place", "nearest"))
    body = html(
        '<svg class="pp-map" role="img" aria-label="The window among the example poses">{}{}'
        '<line {} stroke="#2b8cd6" stroke-width="2" stroke-dasharray="3 3"/>'
        '<circle {} r="7" fill="#2b8cd6" stroke="#fff" stroke-width="2"/></svg>',
        dots,
        _labels({g: tuple(np.median(own, axis=0)) for g, own in places.items()}, colours),
        frames(now, x1=x1, y1=y1, x2=x2, y2=y2),
        frames(now, cx=x1, cy=y1),
    )
    title = (
        "2. It lands among the poses<small>The blue dot, in a 2-D view of 48 dimensions.</small>"
    )
    return titled(html(title), body)


def votes(result: Result) -> Markup:
    """Each candidate's votes."""
    rows, now, colours = result.tables["votes"], _now(result), _colours(result)
    counts = zip(*column(result.tables["windows"], "votes"), strict=True)
    bars = (
        html(
            '<div><span>{}</span><svg viewBox="0 0 10 1" preserveAspectRatio="none"><rect {} '
            'height="1" fill="{}"/></svg><b {}>{}</b></div>',
            "★ " * row["unseen"] + _short(row["gesture"]),
            *(frames(now, width=own), colours[row["gesture"]], frames(now, text=own), own[now]),
        )
        for row, own in zip(rows, counts, strict=True)
    )
    body = html(
        '<div class="pp-votes" style="--across:{}">{}</div>', 1 + (len(rows) > 6), join(bars)
    )
    title = "3. The ten nearest poses vote<small>★ Unseen: no EMG of it was trained on.</small>"
    return titled(html(title), body)


def say(result: Result) -> Markup:
    """This window's answer, and how often the model is right."""
    made, now = result.settings["gesture"], _now(result)
    said = column(result.tables["windows"], "predicted")
    answers = [f"“{NAMES[g]}”, which is {'right' if g == made else 'wrong'}" for g in said]
    sentence = html(
        "Here it answers <b {}>{}</b>. It gets {:.0%} of this gesture’s windows, and {:.0%} over "
        "the four unseen gestures; chance is {:.0%}.",
        *(frames(now, text=answers), answers[now]),
        *(number(result, name) for name in ("gesture_accuracy", "accuracy", "chance")),
    )
    if seen := [row["gesture"] for row in result.tables["votes"] if not row["unseen"]]:
        taken = " It takes {:.0%} of these windows for a gesture that it was trained on."
        sentence += html(taken, np.isin(said, seen).mean())
    return sentence
