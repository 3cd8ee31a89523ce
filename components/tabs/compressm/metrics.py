"""What a sweep calls each metric of this tab."""

from backend.engines.compressm.findings import AFTER, FULL, SHRUNK, SMALL
from components.draw.view import by_method

_METHODS = {"compressm": SHRUNK, "small": SMALL, "full": FULL, "after": AFTER}
_TRAINED = by_method(_METHODS, {"{}": "test accuracy"}) | {
    "states": "CompreSSM: final number of states"
}
LABELS = {
    "reduce": {
        "error": "Error at the worst frequency",
        "relative_error": "That error over the full system's largest gain",
        "states": "States that are kept",
        "lower": "Lower bound on the error",
        "upper": "Upper bound on the error",
    },
    "train": _TRAINED | {"chance": "Guessing: test accuracy"},
    "timing": by_method(
        {"stepwise": "Step by step", "convolution": "Convolution"},
        {
            f"{{}}_{states}": f"ms an update, with {states} states"
            for states in (8, 16, 32, 64, 128, 256)
        },
    ),
    "claim": {"effect": "CompreSSM's lead over starting small, in accuracy", **_TRAINED},
}
