"""The prompt's words as chips, and the triangle of preferences."""

from typing import Literal

from backend.engines.diffusion_blend.settings import (
    CRITTERS_ONLY,
    PROMPT_SPELLINGS,
    PROMPT_WORDS,
    PROMPTED_REWARDS,
    TRIANGLE,
)
from components.draw import editors

_ROLES: dict[str, Literal["adjective", "noun"]] = {"colour": "adjective", "subject": "noun"}
_TINTS = ("#f0e442", "#d55e00", "#0a1a4d")

CHIPS = editors.chips(
    "draw_prompt",
    [
        editors.WordChip(
            word,
            slot,
            _ROLES.get(slot, "detail"),
            [spelling for spelling, meant in PROMPT_SPELLINGS.items() if meant == word],
            "critter" if word in CRITTERS_ONLY else "",
        )
        for slot, words in PROMPT_WORDS.items()
        for word in words
    ],
)
PREFERENCES = editors.triangle(
    "Preferences w",
    "Drag the point. Each corner is one reward.",
    {name: (PROMPTED_REWARDS[name], tint) for name, tint in zip(TRIANGLE, _TINTS, strict=True)},
    besides=("plain", "yours"),
)
