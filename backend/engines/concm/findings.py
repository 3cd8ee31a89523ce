"""The findings of ConCM's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

CONCM, FIXED = "ConCM", "Fixed structure"
MATCHED, CALIBRATED = "Matching only", "Calibration only"
PLAIN, FAVOURED = "Plain prototypes", "Prototypes with a bonus"
ONE_SHOT, GUESSING = "Prototypes of one picture", "Guessing"
ON_RESNET = {name: f"{name} on ResNet-50" for name in (CONCM, FIXED, MATCHED, CALIBRATED, FAVOURED)}
# The ways to estimate a new class's mean.
CALIBRATED_MEAN, SHOTS_MEAN = "Calibrated", "Mean of the shots"
SHRUNK_MEAN, TEN_SHOTS_MEAN = "Drawn towards like classes", "Mean of ten shots"

BEATS_FIXED = FindingSpec(
    id="beats-fixed",
    statement="ConCM reaches higher harmonic accuracy than a fixed structure without calibration.",
    kind="superiority",
    metric="harmonic mean of the accuracies on old and on new classes, averaged over the stages",
    unit="seed, or one test picture of every class",
    method=CONCM,
    baselines=(FIXED,),
    margin=0.01,
    control=(PLAIN, ONE_SHOT),
    theirs="On CIFAR-100 it reaches 59.05, against 47.89 for NC-FSCIL's fixed structure.",
    scale="Forty classes of CIFAR-100 are added to sixty, five at a time, in an order that the "
    "seed draws. Our frozen encoder already knows similar classes, and the paper's has seen only "
    "the base classes. Each method's rate and its weight on the old classes are tuned.",
)
CALIBRATION_ADDS = replace(
    BEATS_FIXED,
    id="calibration-adds",
    statement="Calibration adds to matching: ConCM is better than matching alone.",
    baselines=(MATCHED,),
    theirs="On mini-ImageNet both halves reach 59.78, and matching alone 56.79.",
    scale="These are the same runs. The calibration's weight α is the paper's 0.6.",
)
MATCHING_ADDS = replace(
    CALIBRATION_ADDS,
    id="matching-adds",
    statement="Matching adds to calibration: ConCM is better than calibration alone.",
    baselines=(CALIBRATED,),
    theirs="On mini-ImageNet both halves reach 59.78, and calibration alone 52.35.",
    scale="Without matching, we train towards the fixed structure. The paper's ablation trains an "
    "ordinary classifier instead.",
)
NEARER_MEANS = FindingSpec(
    id="nearer-means",
    statement="Calibration brings the mean of a few pictures nearer to the class's true mean.",
    kind="superiority",
    metric="fall in the logarithm of 1 − cosine with the true mean, where 0.05 is about 5%",
    unit="seed, or new class",
    method=CALIBRATED_MEAN,
    baselines=(SHOTS_MEAN,),
    margin=0.05,
    lower_is_better=True,
    control=(TEN_SHOTS_MEAN, SHOTS_MEAN),
    theirs="The paper says that calibration corrects a prototype's error. We know of no figure.",
    scale="The true mean is that of the class's pictures which are never shots. Drawing the shots' "
    "mean equally far towards like base classes, with no attributes, is our addition.",
)
BEATS_PROTOTYPES = replace(
    BEATS_FIXED,
    id="beats-prototypes",
    statement="ConCM reaches higher harmonic accuracy than class means that train nothing.",
    baselines=(FAVOURED, PLAIN),
    theirs="On mini-ImageNet it reaches 59.78, and few-shot means behind a frozen projector 22.00.",
    scale="The mean of a few pictures loses ties to that of many. So we add the strongest simple "
    "rival, which gives every new class one tuned bonus on its cosine.",
)
FINDINGS = (BEATS_FIXED, CALIBRATION_ADDS, MATCHING_ADDS, NEARER_MEANS, BEATS_PROTOTYPES)
ON_OWN_DATA = (
    BEATS_FIXED.on_own_data(
        "Your classes are added to sixty of CIFAR-100, from half of your photos, with no "
        "attributes. We ship no pictures of the old classes, so forgetting cannot be tested, and a "
        "photo is classified among your classes alone. Prototypes have no option to tune.",
        id="beats-prototypes",
        statement="ConCM tells your classes apart better than the plain means of their photos do.",
        metric="accuracy on held-out photos, among the added classes",
        unit="seed, or photo",
        baselines=(PLAIN,),
        control=(PLAIN, GUESSING),
        theirs="The paper reports accuracy over old and new classes together, so it has no figure "
        "for this.",
    ),
)
