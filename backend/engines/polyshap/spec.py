"""PolySHAP: the paper, its claim and its experiments."""

from backend.core.contract import config
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.engines.polyshap.settings import (
    PolyShapClaimSettings,
    PolyShapExplainSettings,
    PolyShapTextSettings,
    PolyShapTheoremSettings,
)

PAPER = Paper(
    id="polyshap",
    engine=__package__,
    short="PolySHAP",
    question="Which features drove this prediction, and how cheaply can we find out?",
    title="PolySHAP: Extending KernelSHAP with Interaction-Informed Polynomial Regression",
    authors="Fabian Fumagalli, R. Teal Witter, Christopher Musco",
    url="https://arxiv.org/abs/2601.18608",
    claim=ClaimSpec(
        statement="At the same budget, order-3 PolySHAP is closer to the exact Shapley values "
        "than KernelSHAP.",
        effect="log10 of the squared error, the better of two KernelSHAPs minus PolySHAP, paired "
        "by prediction. 1 means ten times less error.",
        theirs="1.1e-7 against 7.8e-6 on Housing, about 70 times less error (the authors' "
        "results file).",
        quick="A quick run explains one forest on one table; the full one, two models on two.",
    ),
    experiments=(
        Experiment(
            "polyshap.explain",
            "Fit a model to a table and explain its predictions, beside shap's KernelExplainer.",
            "quick",
            PolyShapExplainSettings,
            smoke={"rows": 2, "budget": 64},
            input=Input(
                "Your table",
                "CSV, TSV, xlsx, JSON or JSON Lines: one row per case, one column to predict. "
                "A random fifth is held out, and the model is fitted to at most 5,000 of the rest.",
                "template.csv",
                (config.ROWS, config.FEATURES),
                "screening:screen",
                replaces=("dataset",),
            ),
        ),
        Experiment(
            "polyshap.text",
            "Share out a sentiment model's verdict among the words of a sentence.",
            "long",
            PolyShapTextSettings,
            smoke={"text": "not bad at all"},
        ),
        Experiment(
            "polyshap.theorem",
            "Fit orders 1 and 2 to the same subsets, with and without their opposites.",
            "instant",
            PolyShapTheoremSettings,
        ),
        Experiment(
            "polyshap.claim",
            "Measure each estimator's error against exact Shapley values, budget by budget.",
            "long",
            PolyShapClaimSettings,
            smoke={"items": 2},
        ),
    ),
    presets=(
        Preset("A tiny budget", {"budget": 32}),
        Preset("The paper's order 3", {"order": 3}),
        Preset("Penguins, with categories and gaps", {"dataset": "penguins", "model": "boosting"}),
    ),
)
