"""The findings of Align-SAM's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace
from typing import Final

from backend.core.contract.findings import FindingSpec

ALIGN: Final = "Align-SAM"
SGD: Final = "SGD"
TUNED_SAM: Final = "SAM, its best radius"
CLEAN_SGD: Final = "SGD, clean labels"
PAPERS_ALIGN, SAME_RADIUS = "Align-SAM, the paper's λ", "SAM, the same radius"
SAME_PUSH, UNTRAINED = "SAM, an equally long push", "Untrained"
GENTLE_ALIGN, GENTLE_SAM = "Align-SAM, ρ = 0.1", "SAM, ρ = 0.1"
SCARCE_ALIGN, SCARCE_SAM, SCARCE_SGD = (f"{name}, few digits" for name in (ALIGN, "SAM", SGD))
SCARCE_SAME_RADIUS = "SAM, few digits and the same radius"

NOISY = FindingSpec(
    id="noisy-labels",
    statement="With wrong labels, Align-SAM is more accurate than SAM when both are tuned equally.",
    kind="superiority",
    metric="accuracy on clean test digits",
    unit="seed, or test digit",
    method=ALIGN,
    baselines=(TUNED_SAM, SGD),
    margin=0.01,
    control=(CLEAN_SGD, SGD),
    theirs="The abstract says that it generalises better under noisy labels. With clean ones it "
    "gains 0.7 points over SAM on CIFAR-100, and 1.2 to 2.2 on ImageNet.",
    scale="A network with one hidden layer learns 1,000 small digits, 40% of them mislabelled. "
    "Align-SAM's trials vary its radius and its weight λ, and SAM gets as many radii.",
)
EQUAL_RADIUS = replace(
    NOISY,
    id="equal-radius",
    statement="At the same radius, as the authors compare them, Align-SAM is more accurate "
    "than SAM.",
    method=PAPERS_ALIGN,
    baselines=(SAME_RADIUS,),
    theirs="Their runs with noisy labels have λ = 2 and a radius of 0.1, which we could confirm "
    "only from a third party's copy of their code.",
    scale="Both get the radius that was best for Align-SAM at λ = 2. Our small network needs "
    "several times the authors' radius. The sensitivity table also has theirs.",
)
EQUAL_PUSH = replace(
    EQUAL_RADIUS,
    id="equal-push",
    statement="Align-SAM is also more accurate than a SAM that pushes the weights equally far.",
    baselines=(SAME_PUSH,),
    theirs="The paper credits the auxiliary batch. But at one radius Align-SAM's perturbation is "
    "about twice as long as SAM's, so this control is our addition.",
    scale="SAM's radius is the length of Align-SAM's perturbation at the mean agreement between "
    "batches that Align-SAM had with the same seed. That is past the radius at which SAM stopped "
    "learning in tuning, so expect a very large effect.",
)
SCARCE = replace(
    NOISY,
    id="few-data",
    statement="With few examples, Align-SAM is more accurate than SAM when both are tuned equally.",
    method=SCARCE_ALIGN,
    baselines=(SCARCE_SAM, SCARCE_SGD),
    control=(CLEAN_SGD, SCARCE_SGD),
    theirs="The abstract says that it also helps when data is scarce. We know of no figure for it.",
    scale="The same network learns 250 digits with their right labels. Both are tuned again.",
)
AGREEMENT = replace(
    EQUAL_RADIUS,
    id="agreement",
    statement="Under Align-SAM, two batches' gradients agree more than under SAM.",
    metric="cosine between a main and an auxiliary batch's gradients, averaged over the training",
    unit="seed",
    control=(UNTRAINED, SGD),
    theirs="The paper's first figure shows that cosine during training. We know of no number.",
    scale="These are the runs at the same radius, probed ten times with eight pairs of batches. "
    "Batches also agree when a network has much left to learn, which is the positive control.",
)
FINDINGS = (NOISY, EQUAL_RADIUS, EQUAL_PUSH, SCARCE, AGREEMENT)

_OWN_ACCURACY = NOISY.on_own_data(
    "A network with one hidden layer learns your rows, with their labels as they are. Both methods "
    "get equally many radii in tuning, and Align-SAM keeps the paper's λ of 2.",
    id="beats-sam",
    statement="On your table, Align-SAM is more accurate than SAM when both are tuned equally.",
    metric="accuracy on held-out rows",
    unit="seed, or row",
    baselines=(TUNED_SAM,),
    control=(SGD, UNTRAINED),
)
ON_OWN_DATA = (
    _OWN_ACCURACY,
    _OWN_ACCURACY.on_own_data(
        "These are the same networks. SGD is the base optimiser of both, and has no radius.",
        id="beats-sgd",
        statement="On your table, Align-SAM is more accurate than plain SGD.",
        baselines=(SGD,),
    ),
)
