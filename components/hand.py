"""A hand drawn in SVG from six joint values, each from −1 (stretched) to 1 (bent)."""

import math
from collections.abc import Mapping

from markupsafe import Markup

from components.markup import html, join

Point = tuple[float, float, float]  # across the palm, along the fingers, out of the palm
_TURN = math.radians(40)  # seen at an angle, so that bending shows
_FINGERS = {
    "index": (-27, 63),
    "middle": (-9, 69),
    "ring": (9, 64),
    "little": (27, 50),
}  # far to near
_KNUCKLES = 66.0


def _project(point: Point) -> str:
    x, y, z = point
    return f"{78 + x * math.cos(_TURN) - z * math.sin(_TURN):.1f},{150 - y:.1f}"


def _finger(across: float, length: float, bend: float) -> list[Point]:
    points, angle = [(across, _KNUCKLES, 0.0)], 0.0
    turns = (8 + 48 * bend, max(8 + 55 * bend, 0), max(5 + 35 * bend, 0))
    for share, turn in zip((0.45, 0.32, 0.23), turns, strict=True):
        angle += math.radians(turn)
        x, y, z = points[-1]
        step = share * length
        points.append(
            (x + 0.12 * across * share, y + step * math.cos(angle), z + step * math.sin(angle))
        )
    return points


def _thumb(across: float, bend: float) -> list[Point]:
    points, angle = [(-26.0, 12.0, 4.0)], math.radians(-52 + 38 * across)
    for step, turn in ((24, 0), (20, 15 + 45 * bend), (15, 10 + 55 * bend)):
        angle += math.radians(turn)
        x, y, z = points[-1]
        points.append((x + 1.2 * step * math.sin(angle), y + step * math.cos(angle), z + 2))
    return points


def draw(joints: Mapping[str, float], colour: str) -> Markup:
    """SVG in a box of 140 by 165. The digit that has moved furthest is drawn in `colour`."""
    digits = {"thumb": _thumb(joints["thumb_across"], joints["thumb"])}
    digits |= {name: _finger(*place, joints[name]) for name, place in _FINGERS.items()}
    moved = max((*digits, "thumb_across"), key=lambda name: abs(joints[name]))
    palm = [(-22.0, 0.0, 0.0), (22.0, 0.0, 0.0), (28.0, _KNUCKLES, 0.0), (-28.0, _KNUCKLES, 0.0)]
    digit = (
        '<polyline points="{0}" stroke="var(--body-background-fill)" stroke-width="13"/>'
        '<polyline points="{0}" stroke="{1}" stroke-width="10.5"/>'
    )
    return html(
        '<g fill="none" stroke-linecap="round" stroke-linejoin="round">'
        '<polygon points="{}" fill="#aab1bb" stroke="#aab1bb" stroke-width="11"/>{}</g>',
        " ".join(map(_project, palm)),
        join(
            html(
                digit,
                " ".join(map(_project, line)),
                colour if moved.startswith(name) else "#aab1bb",
            )
            for name, line in digits.items()
        ),
    )
