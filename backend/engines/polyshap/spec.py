"""PolySHAP: the paper, its claim and its experiments."""

from backend.core.contract import config
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.engines.polyshap.findings import (
    ACCURACY,
    AGAINST_TUNED,
    CONSISTENCY,
    ON_OWN_DATA,
    PAIRING,
)
from backend.engines.polyshap.settings import (
    PolyShapClaimSettings,
    PolyShapExplainSettings,
    PolyShapGameSettings,
    PolyShapTextSettings,
    PolyShapTheoremSettings,
)

TUNING = config.ASSETS / "polyshap" / "tuning.json"
_TABLE = Input(
    "Your table",
    "CSV, a workbook, Parquet or JSON: one row per case, one column to predict. "
    "A random fifth is held out, and the model is fitted to at most 5,000 of the rest.",
    "template.csv",
    (config.ROWS, config.FEATURES),
    "screening:screen",
    preview="preview:fill",
    replaces=("dataset",),
)
PAPER = Paper(
    id="polyshap",
    engine=__package__,
    short="PolySHAP",
    question="Which features drove this prediction, and how cheaply can we find out?",
    title="PolySHAP: Extending KernelSHAP with Interaction-Informed Polynomial Regression",
    authors="Fabian Fumagalli, R. Teal Witter, Christopher Musco",
    url="https://arxiv.org/abs/2601.18608",
    claim=ClaimSpec.of(
        ACCURACY,
        quick="A quick run is the same test on 5 seeds with 4 predictions each, and one for the "
        "identities. The full one has 10 seeds with 12 each.",
    ),
    findings=(ACCURACY, AGAINST_TUNED, PAIRING, CONSISTENCY),
    own_findings=ON_OWN_DATA,
    experiments=(
        Experiment(
            "polyshap.explain",
            "Fit a model to a table and explain its predictions, beside shap's KernelExplainer.",
            "quick",
            PolyShapExplainSettings,
            smoke={"rows": 2, "budget": 64},
            input=_TABLE,
        ),
        Experiment(
            "polyshap.game",
            "Work out a three-player game's Shapley values by hand, and then by fitting.",
            "instant",
            PolyShapGameSettings,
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
            "Test the paper's findings against exact Shapley values, and plot error by budget.",
            "long",
            PolyShapClaimSettings,
            smoke={"items": 2},
            input=_TABLE,
        ),
    ),
    presets=(
        Preset("A tiny budget", {"budget": 32}),
        Preset("The paper's order 3", {"order": 3}),
        Preset("Penguins, with categories and gaps", {"dataset": "penguins", "model": "boosting"}),
    ),
)
