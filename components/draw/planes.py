"""A plane drawn in SVG, for pictures that `player.js` animates, which Plotly's cannot be."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from backend.core.contract.numerals import number
from backend.core.contract.settings import Control, Number
from components.draw.markup import html, join

Span = tuple[float, float]
_LEFT, _BELOW = 50, 38


def around(values: Iterable[float], margin: float = 0.08) -> Span:
    """A span that holds the values, with some room at both ends."""
    low, high = min(listed := list(values)), max(listed)
    room = (high - low) * margin or abs(high) * margin or 1
    return low - room, high + room


def _ticks(low: float, high: float) -> list[float]:
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * n for n in (1, 2, 5, 10) if (high - low) / (power * n) <= 6)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


@dataclass(frozen=True)
class Plane:
    """Maps ranges of x (`across`) and y (`up`) to an SVG box. Axes are drawn if given `titles`."""

    across: Span
    up: Span
    width: int = 400
    height: int = 290
    titles: tuple[str, str] | None = None

    def x(self, value: float) -> float:
        """Where a value lies across the box."""
        return round((value - self.across[0]) / (self.across[1] - self.across[0]) * self.width, 1)

    def y(self, value: float) -> float:
        """Where a value lies down the box."""
        return round((self.up[1] - value) / (self.up[1] - self.up[0]) * self.height, 1)

    def points(self, pairs: Iterable[Sequence[float]]) -> str:
        """Format pairs of values as the `points` of an SVG polyline or polygon."""
        return " ".join(f"{self.x(x):g},{self.y(y):g}" for x, y in pairs)

    def places(self, controls: Mapping[str, Control], across: str, up: str) -> Markup:
        """Cover the plane so that a click sets two numeric settings. Draw this mark last."""
        both = [
            [name, *span, control.low, control.high, control.step]
            for name, span in ((across, self.across), (up, self.up))
            if isinstance(control := controls[name], Number)
        ]
        cover = '<rect width="{}" height="{}" fill="transparent" data-places="{}"/>'
        return html(cover, self.width, self.height, json.dumps(both))

    def _axes(self, across: str, up: str) -> Markup:
        columns = (
            html(
                '<path d="M{0} 0v{1}"/><text x="{0}" y="{2}">{3}</text>',
                *(self.x(at), self.height, self.height + 15, number(at, 4)),
            )
            for at in _ticks(*self.across)
        )
        rows = (
            html(
                '<path d="M0 {0}h{1}"/><text class="pp-end" x="-5" y="{0}" dy="4">{2}</text>',
                *(self.y(at), self.width, number(at, 4)),
            )
            for at in _ticks(*self.up)
        )
        return html(
            '<g class="pp-axes">{}{}<text x="{}" y="{}">{}</text>'
            '<text transform="translate({} {}) rotate(-90)">{}</text></g>',
            *(join(columns), join(rows), self.width / 2, self.height + _BELOW - 5, across),
            *(12 - _LEFT, self.height / 2, up),
        )

    def svg(self, described: str, marks: Markup) -> Markup:
        """Wrap marks in the SVG element, with the axes. They are clipped at the box's edge."""
        left, below = (_LEFT, _BELOW) if self.titles else (0, 0)
        return html(
            '<svg class="pp-plane" viewBox="{0} 0 {1} {2}" role="img" aria-label="{3}">{4}'
            '<svg width="{5}" height="{6}">{7}</svg></svg>',
            *(-left, self.width + left, self.height + below, described),
            *(self._axes(*self.titles) if self.titles else "", self.width, self.height, marks),
        )


def frame_at(moment: float, count: int) -> int:
    """The frame that a setting from 0 to 1 stands for."""
    return round(moment * (count - 1))


def player(setting: str, now: int, count: int, milliseconds: int, caption: Markup) -> Markup:
    """Draw a Play button and a scrubber, which store the current frame in `setting`."""
    return html(
        '<div class="pp-player"><button class="pp-play" name="play" data-plays="{0}">Play</button>'
        '<input type="range" name="{1}" max="{2}" value="{3}" data-scrubs="{1}" '
        'aria-label="Scrub through the frames">{4}</div>',
        *(milliseconds, setting, count - 1, now, caption),
    )
