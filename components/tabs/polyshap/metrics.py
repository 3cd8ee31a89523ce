"""What a sweep calls each metric of this tab."""

_FIT = {"order": "Size of the largest group fitted", "coalitions": "Coalitions asked about"}
LABELS = {
    "explain": {
        "error": "PolySHAP: mean squared error",
        "kernel_explainer_error": "KernelExplainer: mean squared error",
        "prediction": "The model's prediction",
        "unedited_prediction": "The prediction before your edits",
        "base_value": "Base value, with no feature known",
        "model_score": "The model's accuracy or R² on held-out rows",
        **_FIT,
    },
    "game": {name: f"Shapley value of {name.upper()}" for name in "abc"},
    "text": {
        "probability": "Probability that the review is positive",
        "prediction": "The prediction, in log-odds",
        "base_value": "Base value, with no word known, in log-odds",
        **_FIT,
    },
    "theorem": {
        "gap": "Largest gap between the two fits",
        "order_1_error": "Order 1: mean squared error",
        "order_2_error": "Order 2: mean squared error",
        "broken": "Broken pairs",
    },
    "claim": {
        "effect": "PolySHAP's lead, in log10 of squared error",
        "median_times_less_error": "The rival's error over PolySHAP's, at the median",
    },
}
