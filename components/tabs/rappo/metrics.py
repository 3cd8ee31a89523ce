"""What a sweep calls each metric of this tab."""

from components.draw.view import by_method

_METHODS = {
    "rappo": "RAPPO",
    "dpo": "No dropping",
    "random": "Random dropping",
    "no_gate": "No gate",
}
_WRITERS = {"rappo": "RAPPO", "dpo": "No dropping", "untrained": "Untrained"}
_ACCURACIES = by_method(_METHODS, {"{}": "accuracy on held-out pairs"})
LABELS = {
    "pairs": {
        **_ACCURACIES,
        "dropped_flipped": "Share of RAPPO's drops that had a flipped label",
        "flipped": "Share of labels that are flipped",
    },
    "train": _ACCURACIES | by_method(_WRITERS, {"{}_positive": "sentiment of the written text"}),
    "claim": {
        "effect": "RAPPO's lead over its rival, in sentiment",
        "dpo": "Linear policy: DPO's accuracy with clean labels",
        "noisy_effect": "Linear policy: RAPPO's lead at 30% flipped labels",
    },
}
