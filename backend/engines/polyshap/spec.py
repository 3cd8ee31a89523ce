"""PolySHAP: the paper, its claim and its settings."""

from typing import Annotated

from backend.core import config
from backend.core.contract import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.settings import (
    Choice,
    ClaimSettings,
    Control,
    Needs,
    Number,
    TableSettings,
    Text,
    Upload,
)


class Explain(TableSettings):
    """Settings of an explanation."""

    dataset: Annotated[
        str,
        Choice(
            "Table",
            "Real tables that ship with scikit-learn.",
            {"diabetes": "Diabetes", "wine": "Wine", "breast-cancer": "Breast cancer"},
        ),
    ] = "diabetes"
    model: Annotated[
        str,
        Choice(
            "Model",
            "What is fitted to the table and then explained.",
            {"forest": "Forest", "boosting": "Boosting", "mlp": "Neural net", "linear": "Linear"},
        ),
    ] = "forest"
    budget: Annotated[
        int, Number("Budget", "How many feature subsets the model is asked about.", 32, 4096, 32)
    ] = 512
    order: Annotated[
        int,
        Choice(
            "Order",
            "The largest group of features fitted together. 1 is KernelSHAP.",
            {0: "Auto", 1: "1", 2: "2", 3: "3"},
        ),
    ] = 0
    paired: Annotated[bool, Control("Paired sampling", "Ask about each subset's opposite too.")] = (
        True
    )
    row: Annotated[int, Number("Row", "The held-out case that is drawn.", 0, 29)] = 0
    rows: Annotated[int, Number("Rows explained", "Held-out rows to explain.", 1, 100)] = 20
    target: Annotated[
        str, Text("Target column", "The column to predict. Empty takes the last.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        reading = 1 + len(upload.content) / 2e5 if upload else 0
        return Needs(0.4 + reading + self.rows * self.budget * 4e-5, parallel=False)


class Check(ClaimSettings):
    """Settings of the claim check."""

    @property
    def predictions(self) -> int:
        """How many predictions are explained."""
        return self.count(quick=20, full=120)

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(self.predictions * (0.8 if self.size == "full" else 0.3), parallel=False)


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
            Explain,
            "experiments:explain",
            smoke={"rows": 2, "budget": 64},
            input=Input(
                "Your table",
                "CSV, TSV, xlsx, JSON or JSON Lines: one row per case, one column to predict.",
                "template.csv",
                (config.ROWS, config.FEATURES),
            ),
        ),
        Experiment(
            "polyshap.claim",
            "Compare the error of PolySHAP and KernelSHAP against exact Shapley values.",
            "long",
            Check,
            "experiments:claim",
            smoke={"items": 2},
        ),
    ),
    presets=(
        Preset("A tiny budget", {"budget": 32}),
        Preset("Straight line, no pairing", {"order": 1, "paired": False}),
        Preset("A neural net on wine", {"dataset": "wine", "model": "mlp", "budget": 1024}),
    ),
)
