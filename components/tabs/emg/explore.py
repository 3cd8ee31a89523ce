"""The pictures of `emg.explore`: the signal, the map of embeddings and the votes.

Each picture holds a frame for every window, which `player.js` plays. The hands are in `hand.py`.
"""

import json
from collections.abc import Callable, Sequence
from typing import Final

import numpy as np
from markupsafe import Markup

from backend.core.contract.numerals import fixed, percent
from backend.engines.emg.outputs import ExploreResult
from backend.engines.emg.spec import NAMES, POSED, STRIP_RATE
from components.draw import charts
from components.draw.markup import changing_text, frames, html, join, titled

_TRACE_HEIGHT = 20  # of one electrode, in the units of the strip's SVG
_FAR_APART = 0.25  # a gesture whose accuracy is this far from the mean is not typical
_ELECTRODES: Final = ("e1", "e2", "e3", "e4", "e5", "e6", "e7", "e8", "e9", "e10")


def _short_name(gesture: int) -> str:
    return NAMES[gesture].removesuffix(" finger")


def _colours(result: ExploreResult) -> dict[int, str]:
    """Give each candidate gesture its colour, which the map and the votes share."""
    colours = {
        row["gesture"]: charts.BASELINE if row["unseen"] else charts.REFERENCE
        for row in result.tables["votes"]
    }
    return colours | {POSED: charts.PURPLE, result.settings["gesture"]: charts.GOOD}


def _traces(channels: Sequence[Sequence[float]]) -> Markup:
    """Draw each electrode's envelope by its square root, so that weak ones stay visible."""
    heights = np.sqrt(channels)
    heights *= 1.15 * _TRACE_HEIGHT / max(float(np.quantile(heights, 0.995)), 1e-9)
    paths = []
    for electrode, trace in enumerate(heights.tolist(), 1):
        base = electrode * _TRACE_HEIGHT
        points = " ".join(f"{x},{base - height:.0f}" for x, height in enumerate(trace))
        path = '<path d="M0,{0}L{1}V{0}z" fill="#8b929c" fill-opacity=".75"/>'
        paths.append(html(path, base, points))
    return join(paths)


def _electrode_button(number: int, dead: int) -> Markup:
    return html(
        '<button data-set="{}" aria-pressed="{}" aria-label="Cut off electrode {n}">{n}</button>',
        json.dumps({"dead": 0 if number == dead else number}),
        str(number == dead).lower(),
        n=number,
    )


def signal(result: ExploreResult) -> Markup:
    """Draw the EMG of the gesture's test repetitions, and mark the window that is classified."""
    strip, windows = result.tables["strip"], result.tables["windows"]
    now = result.metrics["window"]
    channels = [[row[electrode] for row in strip] for electrode in _ELECTRODES]
    starts = [round(row["seconds"] * STRIP_RATE, 1) for row in windows]
    dead = result.settings["dead"]
    body = html(
        '<div class="pp-strip"><div>{buttons}</div>'
        '<svg viewBox="0 0 {width} {height}" preserveAspectRatio="none" role="img" '
        'aria-label="The signal of each electrode over {seconds} seconds">{traces}'
        '<rect {position} width="{window_width}" height="100%" fill="#2b8cd640" stroke="#2b8cd6" '
        'vector-effect="non-scaling-stroke"/></svg>'
        '<input type="range" name="moment" max="{last}" value="{now}" data-scrubs="moment" '
        'aria-label="Scrub through the recording"></div>',
        buttons=join(_electrode_button(i + 1, dead) for i in range(len(channels))),
        width=len(strip),
        height=_TRACE_HEIGHT * len(channels),
        seconds=fixed(len(strip) / STRIP_RATE, 0),
        traces=_traces(channels),
        position=frames(now, x=starts),
        window_width=STRIP_RATE,
        last=len(windows) - 1,
        now=now,
    )
    title = html(
        '1. One second of EMG<button class="pp-play" name="play" data-plays>Play</button>'
        "<small>Click a number to cut that electrode.</small>"
    )
    return titled(title, body)


def _percent_scale(values: Sequence[float], low: float, high: float) -> Callable[[float], float]:
    """Make a linear scale that maps the range of `values` onto `low` to `high` percent."""
    least, most = min(values), max(values)
    return lambda value: round(low + (high - low) * (value - least) / (most - least or 1), 1)


def _gesture_labels(centres: dict[int, tuple[float, float]], colours: dict[int, str]) -> Markup:
    """Write names near their gestures' centres, without overlap. Seen gestures are placed last."""
    is_seen = {gesture: colours[gesture] == charts.REFERENCE for gesture in centres}
    placed: list[tuple[float, float]] = []

    def is_free(x: float, y: float) -> bool:
        return 7 < y < 91 and all(abs(x - u) > 15 or abs(y - v) > 7 for u, v in placed)

    labels = []
    for gesture in sorted(centres, key=lambda gesture: is_seen[gesture]):
        x, centre_y = centres[gesture]
        candidates = (centre_y + offset for offset in (-7, 11, -15, 19, -23, 27))
        y = next((y for y in candidates if is_free(x, y)), centre_y)
        placed.append((x, y))
        css_class = "pp-seen" if is_seen[gesture] else ""
        label = '<text x="{:.1f}%" y="{:.1f}%" class="{}">{}</text>'
        labels.append(html(label, x, y, css_class, _short_name(gesture)))
    return join(labels)


def embedding(result: ExploreResult) -> Markup:
    """Draw the example poses in two dimensions, and where the window lands among them."""
    poses, windows = result.tables["poses"], result.tables["windows"]
    now, colours = result.metrics["window"], _colours(result)
    across = _percent_scale([w["place"][0] for w in windows] + [p["x"] for p in poses], 9, 91)
    down = _percent_scale([w["place"][1] for w in windows] + [p["y"] for p in poses], 86, 10)
    candidates = [row["gesture"] for row in result.tables["votes"]]
    points = {
        gesture: np.array(
            [(across(pose["x"]), down(pose["y"])) for pose in poses if pose["gesture"] == gesture]
        )
        for gesture in candidates
    }
    dots = join(
        html(
            '<g fill="{}" opacity=".55">{}</g>',
            colours[gesture],
            join(html('<circle cx="{}%" cy="{}%" r="3"/>', x, y) for x, y in points[gesture]),
        )
        for gesture in candidates
    )
    centres = {gesture: tuple(np.median(points[gesture], axis=0)) for gesture in candidates}
    window_x = [f"{across(row['place'][0])}%" for row in windows]
    window_y = [f"{down(row['place'][1])}%" for row in windows]
    nearest_x = [f"{across(row['nearest'][0])}%" for row in windows]
    nearest_y = [f"{down(row['nearest'][1])}%" for row in windows]
    body = html(
        '<svg class="pp-map" role="img" aria-label="The window among the example poses">{}{}'
        '<line {} stroke="#2b8cd6" stroke-width="2" stroke-dasharray="3 3"/>'
        '<circle {} r="7" fill="#2b8cd6" stroke="#fff" stroke-width="2"/>'
        '<text x="50%" y="97%" class="pp-seen">48 dimensions are drawn in 2, so what looks near '
        "may be far.</text></svg>",
        dots,
        _gesture_labels(centres, colours),
        frames(now, x1=window_x, y1=window_y, x2=nearest_x, y2=nearest_y),
        frames(now, cx=window_x, cy=window_y),
    )
    title = html(
        "2. Its embedding among the poses<small>The blue dot, joined to the retrieved pose.</small>"
    )
    return titled(title, body)


def _gate(result: ExploreResult) -> Markup:
    """Say whose poses our novelty gate lets vote on each window, and offer to switch it."""
    windows, now = result.tables["windows"], result.metrics["window"]
    is_on = "novel" in windows[now]
    switch = html(
        '<button class="pp-action" data-set="{}">Switch it {}</button>',
        json.dumps({"novelty_gate": not is_on}),
        "off" if is_on else "on",
    )
    if not is_on:
        return html("<p>Our novelty gate is off, so all poses vote. {}</p>", switch)
    decisions = [
        "new, so only ★ poses vote" if row["novel"] else "familiar, so no ★ pose votes"
        for row in windows
    ]
    template = "<p>Our novelty gate finds this window <b>{}</b>. {}</p>"
    return html(template, changing_text(now, decisions), switch)


def votes(result: ExploreResult) -> Markup:
    """Draw a bar for each candidate gesture's votes."""
    candidates, windows = result.tables["votes"], result.tables["windows"]
    now, colours = result.metrics["window"], _colours(result)
    bars = []
    for i, candidate in enumerate(candidates):
        counts = [window["votes"][i] for window in windows]
        name = _short_name(candidate["gesture"])
        bars.append(
            html(
                '<div><span>{}</span><svg viewBox="0 0 10 1" preserveAspectRatio="none">'
                '<rect {} height="1" fill="{}"/></svg><b {}>{}</b></div>',
                f"★ {name}" if candidate["unseen"] else name,
                frames(now, width=counts),
                colours[candidate["gesture"]],
                frames(now, text=counts),
                counts[now],
            )
        )
    columns = 2 if len(candidates) > 6 else 1
    body = html('<div class="pp-votes" style="--across:{}">{}</div>', columns, join(bars))
    if result.settings["gallery"] == "all":
        body += _gate(result)
    title = "3. The ten nearest poses vote<small>★ Unseen: no EMG of it was trained on.</small>"
    return titled(html(title), body)


def say(result: ExploreResult) -> Markup:
    """State the answer to the shown window, and how often the model is right."""
    true, now = result.settings["gesture"], result.metrics["window"]
    predicted = [row["predicted"] for row in result.tables["windows"]]
    answers = [f"“{NAMES[g]}”, which is {'right' if g == true else 'wrong'}" for g in predicted]
    here, overall = result.metrics["gesture_accuracy"], result.metrics["accuracy"]
    unlike = abs(here - overall) > _FAR_APART
    sentence = html(
        "Here it answers <b {}>{}</b>. It gets {}{} of this gesture’s windows right, {} {}{} over "
        "this model’s four unseen gestures; chance is {}.",
        frames(now, text=answers),
        answers[now],
        "only " if unlike and here < overall else "",
        percent(here),
        "but" if unlike else "and",
        "only " if unlike and overall < here else "",
        percent(overall),
        percent(result.metrics["chance"]),
    )
    if seen := [row["gesture"] for row in result.tables["votes"] if not row["unseen"]]:
        mistaken = " It takes {} of these windows for a gesture that it was trained on."
        sentence += html(mistaken, percent(float(np.isin(predicted, seen).mean())))
    if (on_seen := result.metrics.get("seen_among_all")) is not None:
        sentence += html(" On the eight seen gestures it scores {}.", percent(on_seen))
    return sentence
