"""What a sweep calls each metric of this tab."""

from backend.engines.concm.findings import CALIBRATED, CONCM, FIXED, MATCHED, PLAIN
from components.draw.view import by_method

_STRUCTURES = {"concm": CONCM, "fixed": FIXED}
_ACCURACIES = by_method(
    _STRUCTURES | {"matched": MATCHED, "calibrated": CALIBRATED, "plain": PLAIN},
    {
        "{}_harmonic": "mean harmonic accuracy",
        "{}_base": "last accuracy on base classes",
        "{}_novel": "last accuracy on new classes",
    },
)
LABELS = {
    "stages": {
        **_ACCURACIES,
        "calibrated_error": "Error of a new class's calibrated prototype",
        "plain_error": "Error of a new class's plain prototype",
        **by_method(_STRUCTURES, {"{}_start": "new classes' first cosine to their targets"}),
    },
    "compare": _ACCURACIES,
    "teach": {"right": "Added classes whose test photo ConCM names", "classes": "Added classes"},
    "claim": {"effect": "ConCM's lead, in harmonic accuracy", **_ACCURACIES},
}
