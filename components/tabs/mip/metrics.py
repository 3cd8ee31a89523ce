"""What a sweep calls each metric of this tab."""

from backend.engines.mip.spec import NAMES
from components.draw.view import by_method

_SCORE = {"{}_score": "score in Push-T"}
LABELS = {
    "rollout": by_method(NAMES, _SCORE | {"{}_seconds": "the episode's length, in seconds"}),
    "train": by_method(
        NAMES,
        _SCORE | {"{}_error": "distance from the expert's actions", "{}_off": "off-manifold error"},
    ),
    "claim": {
        **by_method(NAMES, {"{}": "score in Push-T"}),
        "effect": "Log of regression's off-manifold error over MIP's",
    },
}
