"""Generated creatures. A class is a body and two further parts; colour and pose are random."""

import colorsys
import itertools

import numpy as np
from PIL import Image, ImageDraw

from backend.core.stats import pairing

BASE, PER_STAGE = 16, 2  # classes
SIDE, PICTURE_SIDE = 200, 32  # pixels
BODIES = {"ball": (62, 62, 138, 138), "box": (64, 66, 136, 134), "tube": (42, 76, 158, 124)}
EXTRAS = ("wings", "legs", "wheels", "tail", "horns", "stripes")
_INK = "#2a2a33"
_ALL_KINDS = [
    (body, *extras)
    for body in BODIES
    for extras in itertools.combinations(EXTRAS, 2)
    if extras != ("legs", "wheels")
]
_KINDS = [_ALL_KINDS[i] for i in pairing.stream(0, "kinds").permutation(len(_ALL_KINDS))[:24]]
CLASSES = {"{} with {} and {}".format(*kind): kind for kind in _KINDS}  # each name's parts


def _colour(hue: float, saturation: float) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, saturation, 0.92))


def figure(kind: tuple[str, ...], hue: float) -> Image.Image:
    """Draw one creature, upright, on a transparent ground."""
    image = Image.new("RGBA", (SIDE, SIDE))
    left, top, right, bottom = BODIES[kind[0]]
    pen = ImageDraw.Draw(image)
    skin, pale = _colour(hue, saturation=0.65), _colour(hue, saturation=0.2)
    for side in (-1, 1):
        x = 100 + 22 * side
        if "wings" in kind:
            wing = [(x, 100), (100 + 62 * side, 22), (100 + 88 * side, 58), (100 + 56 * side, 88)]
            pen.polygon(wing, pale, _INK, 3)
        if "legs" in kind:
            pen.line([(x, 110), (x + 6 * side, 172), (x + 24 * side, 172)], _INK, 7, "curve")
        if "wheels" in kind:
            pen.circle((x + 6 * side, bottom + 10), 19, pale, _INK, 8)
        if "horns" in kind:
            pen.polygon([(x - 10, top + 14), (x + 10, top + 14), (x + 4 * side, top - 42)], _INK)
    if "tail" in kind:
        pen.line([(100, 108), (26, 124), (12, 146), (28, 160), (42, 146)], _INK, 8, "curve")
    pen.rounded_rectangle((left, top, right, bottom), 2 if kind[0] == "box" else 38, skin, _INK, 3)
    if "stripes" in kind:
        for x in (74, 88, 102):
            pen.line([(x, top + 8), (x, bottom - 8)], _INK, 7)
    pen.circle((right - 19, 95), 8, "white", _INK, 3)
    return image


def picture(kind: tuple[str, ...], rng: np.random.Generator) -> Image.Image:
    """Draw one creature in a random colour, size and pose, as small as a picture of CIFAR-100."""
    side = round(SIDE * rng.uniform(0.55, 1))
    body = figure(kind, rng.random()).rotate(rng.uniform(-180, 180), Image.Resampling.BICUBIC)
    body = body.resize((side, side))
    ground = Image.new("RGB", (SIDE, SIDE), tuple(rng.integers(170, 256, 3).tolist()))
    x, y = rng.integers(0, SIDE - side + 1, 2).tolist()
    ground.paste(body, (x, y), body)
    small = ground.resize((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.LANCZOS)
    return small.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else small


def example_pictures(kind: tuple[str, ...], seed: int) -> list[Image.Image]:
    """Draw six pictures of one creature, which stand in for a user's photos."""
    rng = pairing.stream(seed, "photos")
    return [picture(kind, rng) for _ in range(6)]
