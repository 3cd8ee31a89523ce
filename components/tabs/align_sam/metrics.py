"""What a sweep calls each metric of this tab."""

from components.draw.view import by_method

_OPTIMISERS = {"align": "Align-SAM", "sam": "SAM", "double": "SAM, twice the radius", "sgd": "SGD"}
_TESTED = {
    "align": "Align-SAM",
    "sam": "SAM",
    "tuned_sam": "SAM, its best radius",
    "sgd": "SGD",
    "clean": "SGD, clean labels",
}
LABELS = {
    "landscape": {
        **by_method(
            _OPTIMISERS,
            {
                "{}_width": "the valley's width at its end",
                "{}_test": "loss on new data",
                "{}_train": "training loss",
            },
        ),
        "align_from_sam": "Distance between Align-SAM's and SAM's ends",
    },
    "train": by_method(
        _OPTIMISERS,
        {
            "{}_accuracy": "test accuracy",
            "{}_memorised": "share of wrong labels learned",
            "{}_agreement": "cosine of two batches' gradients",
            "{}_sharpness": "top Hessian eigenvalue",
        },
    ),
    "claim": {
        "effect": "Align-SAM's lead over its rival, in accuracy",
        **by_method(_TESTED, {"{}": "test accuracy"}),
    },
}
