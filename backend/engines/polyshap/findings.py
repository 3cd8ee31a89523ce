"""The findings of PolySHAP's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import IDENTITY_MARGIN, FindingSpec

POLYSHAP = "PolySHAP, order 3"
ORDER_2, ORDER_2_UNPAIRED = "PolySHAP, order 2, paired", "PolySHAP, order 2, unpaired"
FULL_BUDGET, EXACT = "PolySHAP, order 3, on every coalition", "The definition"
KERNELSHAP, UNPAIRED = "KernelSHAP, paired", "KernelSHAP, unpaired"
SMALL_BUDGET = "KernelSHAP, paired, at an eighth of the budget"
SHAP, PERMUTATION = "shap's KernelExplainer", "Permutation sampling"
MSR_TUNED, MSR_DEFAULT = "RegressionMSR, tuned", "RegressionMSR"
_GAP = "gap between two Shapley values, over the root mean square of the exact ones"

ACCURACY = FindingSpec(
    id="accuracy",
    statement="At an equal budget, large enough for its terms, order-3 PolySHAP is closer to the "
    "exact Shapley values than KernelSHAP and RegressionMSR.",
    kind="superiority",
    metric="log10 of mean squared error (an effect of 1 is ten times less error)",
    unit="model seed",
    method=POLYSHAP,
    baselines=(KERNELSHAP, SHAP, MSR_DEFAULT, PERMUTATION),
    margin=0.022,  # 5% less error
    lower_is_better=True,
    control=(KERNELSHAP, SMALL_BUDGET),
    theirs="On Housing, a squared error of 1.1 × 10⁻⁷, against 7.8 × 10⁻⁶ for paired KernelSHAP "
    "and 1.0 × 10⁻⁶ for RegressionMSR (the authors' results file). RegressionMSR wins some of "
    "their games.",
    scale="We explain a forest and a neural net on two tables, of 10 and 13 features, from 512 and "
    "2,048 coalitions. The paper has 15 games of up to 101 players. scikit-learn's boosted trees "
    "stand in for XGBoost in RegressionMSR. As in the paper, no method is tuned: the second "
    "finding shows what tuning RegressionMSR changes.",
)
AGAINST_TUNED = replace(
    ACCURACY,
    id="accuracy-against-tuned",
    statement="It is also closer than a RegressionMSR that is tuned for these games.",
    baselines=(MSR_TUNED,),
    theirs="None. The paper runs RegressionMSR at XGBoost's defaults, so this harder test is ours.",
    scale="The rival has 300 trees in place of 100, and its depth and learning rate are tuned. "
    "PolySHAP stays at order 3.",
)
PAIRING = FindingSpec(
    id="pairing",
    statement="With paired sampling, KernelSHAP gives exactly the values of order-2 PolySHAP.",
    kind="identity",
    metric=_GAP,
    unit="model seed",
    method=KERNELSHAP,
    baselines=(ORDER_2,),
    margin=IDENTITY_MARGIN,
    control=(ORDER_2_UNPAIRED, UNPAIRED),
    theirs="A theorem, so the gap is 0.",
    scale="The paper proves it for every game. We compute both sides for the same predictions as "
    "in the headline finding.",
)
CONSISTENCY = FindingSpec(
    id="consistency",
    statement="Given every coalition, PolySHAP gives exactly the true Shapley values.",
    kind="identity",
    metric=_GAP,
    unit="model seed",
    method=FULL_BUDGET,
    baselines=(EXACT,),
    margin=IDENTITY_MARGIN,
    control=(EXACT, POLYSHAP),
    theirs="A theorem, so the gap is 0.",
    scale="The paper proves it for every game and order. We compute order 3 on all 1,024 or 8,192 "
    "coalitions of the same predictions.",
)
ON_OWN_DATA = (
    ACCURACY.on_own_data(
        "Each seed splits your table anew, fits the model, and explains held-out rows. The exact "
        "values come from every coalition, so 13 features take part at most. Other seeds choose "
        "the rival. As in the paper, no method has an option that is tuned.",
    ),
)
