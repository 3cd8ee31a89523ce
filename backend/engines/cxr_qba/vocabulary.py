"""The findings and regions that a graph can name, from `vocabulary.toml`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from backend.engines.cxr_qba.spec import PAPER

WIDTH, SIDES = 400, ("right", "left")
_WRITTEN = tomllib.loads((PAPER.assets / "vocabulary.toml").read_text("utf-8"))


def pattern(words: str) -> re.Pattern[str]:
    """Whole words, in any case."""
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    """See the file for each field."""

    words: re.Pattern[str]
    normal: re.Pattern[str]
    parent: str | None
    category: str
    regions: list[str]
    usual: bool
    mesh: list[str]


@dataclass(frozen=True)
class Region:
    """One place, with its side if it has one."""

    parent: str | None
    box: tuple[int, ...]
    other_side: str | None = None


def _category(row: Mapping[str, Any]) -> str:
    return str(row.get("category") or _category(_WRITTEN["findings"][row["parent"]]))


def sided(place: str, side: str | None) -> list[str]:
    """The regions that a place stands for: both, unless a side is given."""
    if not _WRITTEN["regions"][place].get("sided"):
        return [place]
    return [f"{one} {place}" for one in SIDES if side not in SIDES or one == side]


def _regions() -> dict[str, Region]:
    found = {}
    for place, row in _WRITTEN["regions"].items():
        (x1, y1, x2, y2), names = row["box"], sided(place, None)
        boxes = ((x1, y1, x2, y2), (WIDTH - x2, y1, WIDTH - x1, y2))
        for i, name in enumerate(names):
            parent = sided(row["parent"], SIDES[i])[0] if "parent" in row else None
            found[name] = Region(parent, boxes[i], names[1 - i] if len(names) == 2 else None)
    return found


REGIONS = _regions()
PLACES = {place: pattern(row["words"]) for place, row in _WRITTEN["regions"].items()}
FINDINGS = {
    name: Finding(
        pattern(row["words"]),
        pattern(row.get("normal", "(?!)")),
        row.get("parent"),
        _category(row),
        row["regions"],
        row.get("usual", False),
        row.get("mesh", []),
    )
    for name, row in _WRITTEN["findings"].items()
}
CODED = [name for name, finding in FINDINGS.items() if finding.mesh]


def above(name: str, tree: Mapping[str, Finding | Region]) -> list[str]:
    """Its parent, that one's, and so on."""
    return [parent, *above(parent, tree)] if (parent := tree[name].parent) else []


def named(text: str) -> list[str]:
    """The findings whose words are in a text, whatever is said of them."""
    return [name for name, finding in FINDINGS.items() if finding.words.search(text)]
