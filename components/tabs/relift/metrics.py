"""What a sweep calls each metric of this tab."""

from backend.engines.relift.spec import METHODS
from components.draw.view import by_method

_METHODS = {name.replace("-", "_"): METHODS[name] for name in ("relift", "rl", "sft", "sft-rl")}
_TRAINED = by_method(
    _METHODS | {"untrained": "Untrained"},
    {
        "{}_accuracy": "held-out accuracy",
        "{}_hardest": "accuracy on the hardest questions",
        "{}_demonstrations": "demonstrations used",
    },
)
LABELS = {
    "rollouts": {
        "accuracy": "Share of right rollouts",
        "all_wrong": "Share of questions with no right rollout",
        "mixed": "Share of questions with right and wrong rollouts",
        **{
            task: f"Share of right rollouts in the {task} task"
            for task in ("copy", "add", "rotate", "reverse")
        },
    },
    "train": _TRAINED,
    "arithmetic": _TRAINED,
    "claim": {"effect": "ReLIFT's lead over its rival, in accuracy"},
}
