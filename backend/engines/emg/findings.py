"""The findings of EMBridge's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

EMBRIDGE, CPEP, UNALIGNED = "EMBridge", "CPEP", "EMBridge before alignment"
RIDGES = RIDGE, MATCHED_RIDGE = "Ridge regression", "Ridge on our features"
_UNCONFIRMED = "(from summaries that we could not confirm)"

UNSEEN = FindingSpec(
    id="unseen",
    statement="On new people, EMBridge recognises unseen gestures better than plain contrastive "
    "alignment (CPEP).",
    kind="superiority",
    metric="balanced accuracy among four unseen gestures (chance is 0.25)",
    unit="person",
    method=EMBRIDGE,
    baselines=(CPEP,),
    margin=0.01,
    control=(EMBRIDGE, UNALIGNED),
    theirs=f"0.528 against 0.481 on emg2pose, and 0.447 against 0.413 on NinaPro {_UNCONFIRMED}.",
    scale="We train on ten people of NinaPro DB1 and test on eleven others, with the paper's 16 "
    "queries. Our networks are 48 wide, read features, and take 1,000 steps in each stage. The "
    "paper's read raw signal, of 193 people and 370 hours. Its settings are our reading.",
)
SEEN = replace(
    UNSEEN,
    id="seen",
    statement="On new people, it also recognises the gestures that it was trained on better than "
    "CPEP.",
    metric="balanced accuracy among eight seen gestures (chance is 0.125)",
    theirs=f"0.777 against 0.757 on emg2pose, and 0.692 against 0.604 on NinaPro {_UNCONFIRMED}.",
    scale="These are the same models. Their learning rates were tuned for unseen gestures.",
)
AGAINST_REGRESSION = replace(
    UNSEEN,
    id="against-regression",
    statement="It recognises unseen gestures better than predicting the pose from the signal.",
    baselines=RIDGES,
    theirs=f"0.505 against 0.405 for emg2pose's regressor, by a linear probe {_UNCONFIRMED}.",
    scale="The paper's regressors are deep networks. Ours is ridge regression, the strongest "
    "simple rival, whose predicted pose is looked up among the same example poses.",
)

_ON_ONE_PERSON = {
    "metric": "accuracy among the held-out gestures, over their test windows",
    "unit": "seed, or test repetition of a held-out gesture",
    "control": (CPEP, UNALIGNED),
}
ON_OWN_DATA = (
    UNSEEN.on_own_data(
        "Both networks start from scratch on your recording, so this is a test within one person. "
        "They are tuned on the test repetitions of the seen gestures, which are not reported.",
        statement="On your recording, EMBridge recognises unseen gestures better than plain "
        "contrastive alignment (CPEP).",
        **_ON_ONE_PERSON,
    ),
    AGAINST_REGRESSION.on_own_data(AGAINST_REGRESSION.scale, **_ON_ONE_PERSON),
)
