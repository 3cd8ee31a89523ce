"""The findings of the paper's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

NO_CAP, TOKEN_DROP, EXPANDED_DROP = "No cap", "By score", "Expanded Drop"
BY_ORDER, AT_RANDOM = "By order", "At random"
ONE_DEVICE = "No cap, on one device"

ACCURACY = FindingSpec(
    id="accuracy",
    statement="With each expert capped at 1.5 times the mean load, Token Drop answers questions "
    "as well as no cap does.",
    kind="non-inferiority",
    metric="accuracy",
    unit="batch of questions",
    method=TOKEN_DROP,
    variants=(EXPANDED_DROP,),
    baselines=(NO_CAP,),
    margin=0.02,
    control=(NO_CAP, BY_ORDER),
    theirs="A mean accuracy of 63.1% against 64.0% on OLMoE (Table 1), for a layer that is 1.30 "
    "times as fast.",
    scale="Token Drop is the policy “By score”. "
    "Granite has 32 experts and 1.3 billion weights, and OLMoE 64 and 7 billion. We ask 400 "
    "ARC-Easy questions in batches of 8, and the paper eight whole benchmarks. So few can show a "
    "large loss, but can hardly rule out one as small as the margin. Tuning chose to renormalise "
    "a token's remaining weights, as the authors' code does for such a model.",
)
SAVING = FindingSpec(
    id="saving",
    statement="Under that cap, the slowest of eight devices finishes its experts sooner.",
    kind="superiority",
    metric="logarithm of the slowest device's time (0.05 is 5% faster, and 0.26 is 1.3 times as "
    "fast)",
    unit="batch of questions",
    method=TOKEN_DROP,
    variants=(EXPANDED_DROP,),
    baselines=(NO_CAP,),
    margin=0.05,
    lower_is_better=True,
    control=(NO_CAP, ONE_DEVICE),
    theirs="One layer of OLMoE is 1.30 times as fast on eight GPUs (Figure 4).",
    scale="We timed Granite's real experts at every load on one CPU core, and add up those times "
    "for each device's loads in the same batches. Traffic and attention are left out.",
)
EXPANSION = replace(
    ACCURACY,
    id="expansion",
    statement="At the same cap, Expanded Drop answers more questions rightly than Token Drop.",
    kind="superiority",
    method=EXPANDED_DROP,
    variants=(),
    baselines=(TOKEN_DROP,),
    margin=0.01,
    theirs="It gains 0.5 to 0.9 points on each of four models (Table 2), which is less than our "
    "margin of one point.",
    scale="As in the paper, an eighth of the experts share a token's device. Telling one point "
    "from none would take thousands of questions.",
)
END_TO_END = replace(
    SAVING,
    id="end-to-end",
    statement="A whole model that is spread over several GPUs answers faster.",
    metric="logarithm of the time of a forward pass",
    variants=(),
    lacking="It takes eight GPUs that exchange tokens, and we have none.",
    theirs="Mixtral is 1.85 times as fast, and models with 60 or 64 experts 1.07 to 1.14 times "
    "(Figure 5).",
    scale="Explore models this time, for hardware that you describe. A model is no measurement.",
)
