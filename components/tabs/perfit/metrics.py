"""What a sweep calls each metric of this tab."""

from backend.engines.perfit.spec import ACCURACY_METRICS
from components.draw.view import by_method

_SHIFTS = {
    "collective": "Size of the users' mean shift",
    "personal": "Size of a user's shift from that mean",
    "control_collective": "Size of the mean shift by random text",
    "control_cosine": "Cosine between the users' and random text's shifts",
    **by_method(
        {"": "Users", "control": "Random text"},
        {f"{{}}_rank_{share}": f"directions that explain {share}%" for share in (80, 90, 95)},
    ),
}
_COMPARED: dict[str, str] = {
    **{name: f"{method}: mean accuracy over users" for method, name in ACCURACY_METRICS.items()},
    **{f"shift_{name}": label for name, label in _SHIFTS.items()},
}
LABELS = {
    "shifts": _SHIFTS,
    "train": _COMPARED,
    "claim": {"effect": "The accuracy that the personal edit adds", **_COMPARED},
}
