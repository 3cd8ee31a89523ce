"""What a sweep calls each metric of this tab."""

from components.draw.view import by_method

_METHODS = {
    "": "EMBridge",
    "alone": "EMBridge alone",
    "gaussian": "Gaussian model alone",
    "cpep": "CPEP",
    "ridge": "Ridge regression",
    "matched_ridge": "Ridge, same features",
    "unadapted": "Before training",
    "probe": "Linear probe",
    "lda": "LDA",
    "chance": "Guessing",
}
_ACCURACIES = {
    "{}_unseen": "accuracy on unseen gestures",
    "{}_seen": "accuracy on seen gestures",
    "{}_unseen_among_all": "accuracy on unseen, among all",
    "{}_seen_among_all": "accuracy on seen, among all",
}
_WITHOUT_POSES = {name: _METHODS[name] for name in ("probe", "lda", "chance")}
LABELS = {
    "explore": {
        "accuracy": "Accuracy on the unseen gestures",
        "gesture_accuracy": "Share of this gesture's windows recognised",
        "seen_among_all": "Accuracy on the seen gestures, among all",
        "chance": "Accuracy of guessing",
    },
    "zero-shot": {
        **by_method(_METHODS, _ACCURACIES),
        "harmonic_mean": "EMBridge: harmonic mean of accuracies among all",
        **by_method(_WITHOUT_POSES, {"{}_all": "accuracy on all gestures"}),
    },
    "claim": {"effect": "EMBridge's lead over CPEP on unseen gestures"},
}
