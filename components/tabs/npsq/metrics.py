"""What a sweep calls each metric of this tab."""

from backend.engines.npsq.settings import PLANT_NAMES, SCORES
from components.draw.view import by_method

_USUAL = {name: SCORES[name] for name in ("likelihood", "normalised")}
_SHARES = {
    **by_method(SCORES, {"accuracy_{}": "accuracy"}),
    **by_method(
        _USUAL,
        {
            "blind_accuracy_{}": "accuracy without the question",
            "sensitivity_{}": "share of choice-sensitive picks",
        },
    ),
    **by_method(
        SCORES, {f"{plant}_{{}}": f"share fooled by the {plant} plant" for plant in PLANT_NAMES}
    ),
}
LABELS = {
    "question": {"choice_sensitive": "Log-likelihood: 1 if its pick is choice-sensitive"},
    "benchmark": _SHARES | {"chance": "Guessing: accuracy"},
    "claim": {"effect": "How much less often NPSQ is fooled than a usual score", **_SHARES},
}
