"""What a sweep calls each metric of this tab."""

from backend.engines.hadola.outputs import METRIC_NAMES

_SCORES: dict[str, str] = {
    **{accuracy: f"{method}: HU-accuracy" for method, (accuracy, _) in METRIC_NAMES.items()},
    **{kl: f"{method}: KL from people's answers" for method, (_, kl) in METRIC_NAMES.items()},
}
_WITH_GATES = {
    **_SCORES,
    "kept": "Share of the drawn items that are kept",
    "kept_right": "Share of the kept labels that are right",
    "dropped_right": "Share of the dropped labels that are right",
}
LABELS = {
    "funnel": _WITH_GATES,
    "train": _WITH_GATES,
    "claim": {"effect": "HaDola's lead in accuracy, at equal labels", **_SCORES},
}
