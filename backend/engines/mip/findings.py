"""The findings of the paper's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

MIP, REGRESSION, FLOW, UNTRAINED = "MIP", "Regression", "Flow", "Untrained"
SAMPLED, AVERAGED = "Flow, one sample", "Flow, mean of 16 samples"
SAMPLES = 16

MATCHES_FLOW = FindingSpec(
    id="matches-flow",
    statement="With two passes, MIP controls as well as a flow policy with nine.",
    kind="non-inferiority",
    metric="best coverage of the outline within 30 seconds of Push-T",
    unit="seed, or start",
    method=MIP,
    baselines=(FLOW,),
    margin=0.03,
    control=(FLOW, UNTRAINED),
    theirs="On its seven hardest tasks MIP reaches 1.02 of a flow policy's success, and regression "
    "0.74. On Push-T its networks, of 20 million weights, all reach 1.00.",
    scale="Networks of 220,000 weights learn from people's Push-T demonstrations, each at its own "
    "tuned rate. The paper finds no gap on this task, so we can only test that MIP loses nothing. "
    "The sensitivity table asks the same of regression.",
)
NO_NEED_OF_MODES = replace(
    MATCHES_FLOW,
    id="averaged",
    statement="Flow controls the same when its samples are averaged, so it does not live on having "
    "several modes.",
    kind="equivalence",
    method=AVERAGED,
    baselines=(SAMPLED,),
    theirs="On Push-T, flow scores 0.97 with one sample, and 0.95 with the mean of 64.",
    scale="These are the same flow policies. We average 16 samples for each plan.",
)
EXPRESSIVENESS = FindingSpec(
    id="expressiveness",
    statement="Regression is as expressive as flow: its actions change as steeply with the state.",
    kind="equivalence",
    metric="gap in the logarithm of the actions' change after a nudge, where 0.05 is about 5%",
    unit="seed, or held-out demonstration",
    method=REGRESSION,
    baselines=(FLOW,),
    margin=0.05,
    control=(FLOW, UNTRAINED),
    theirs="The abstract says that generative policies do not owe their success to expressing more "
    "complex mappings. We could not confirm its exact measure.",
    scale="Our reading: we nudge the pusher and the T by about five pixels, in demonstrations that "
    "no policy trained on, and measure how far the planned actions move. The test asks for "
    "equality, so a gap either way contradicts it. But a positive gap means that regression is the "
    "steeper, which is no objection to the paper's point.",
)
ON_MANIFOLD = replace(
    EXPRESSIVENESS,
    id="on-manifold",
    statement="In unfamiliar states, MIP's actions stay nearer to the demonstrators' kind of "
    "action than regression's do.",
    kind="superiority",
    metric="fall in the logarithm of the off-manifold error, where 0.05 is about 5%",
    method=MIP,
    baselines=(REGRESSION,),
    variants=(FLOW,),
    lower_is_better=True,
    theirs="On Tool-Hang the off-manifold error is 0.043 for MIP, 0.058 for regression and 0.032 "
    "for flow, while their validation errors are alike.",
    scale="In the same nudged states, it is the distance from the span of the actions at the five "
    "nearest training states. That number is our reading.",
)
FINDINGS = (MATCHES_FLOW, NO_NEED_OF_MODES, EXPRESSIVENESS, ON_MANIFOLD)

_OWN_ERROR = ON_MANIFOLD.on_own_data(
    "No simulator can play your task, so the policies are judged by the actions that they predict "
    "for held-out episodes. The paper warns that this error says little about control. Each policy "
    "gets equally many learning rates in tuning.",
    id="predicts-like-flow",
    statement="With two passes, MIP predicts your demonstrators' actions as well as a flow policy "
    "with nine.",
    kind="non-inferiority",
    metric="fall in the logarithm of the action error, where 0.05 is about 5%",
    baselines=(FLOW,),
    theirs=MATCHES_FLOW.theirs,
)
ON_OWN_DATA = (
    _OWN_ERROR,
    ON_MANIFOLD.on_own_data(
        "In the states of the held-out episodes, it is the distance from the span of the actions "
        "at the five nearest training states. That number is our reading.",
        statement="In new episodes, MIP's actions stay nearer to your demonstrators' kind of "
        "action than regression's do.",
        control_metric="action error",
    ),
)
