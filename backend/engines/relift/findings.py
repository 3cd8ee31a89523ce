"""The findings of ReLIFT's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

RELIFT, RL, SFT, UNTRAINED = "ReLIFT", "RL", "SFT", "Untrained"
SFT_FIRST_EQUAL_DEMOS = "SFT then RL (equal demos)"
MIXED_LOSS_EQUAL_DEMOS = "RL + SFT loss (equal demos)"
RANDOM_EQUAL_DEMOS = "Random buffer (equal demos)"
SFT_FIRST_EQUAL_TIME = "SFT then RL (equal time)"
MIXED_LOSS_EQUAL_TIME = "RL + SFT loss (equal time)"
_UNCONFIRMED = "(from a summary that we could not confirm)"

AT_EQUAL_DEMONSTRATIONS = FindingSpec(
    id="equal-demonstrations",
    statement="With equally many demonstrations, ReLIFT beats other hybrids of RL and SFT.",
    kind="superiority",
    metric="share of sampled answers to held-out questions that are right",
    unit="seed",
    method=RELIFT,
    baselines=(SFT_FIRST_EQUAL_DEMOS, MIXED_LOSS_EQUAL_DEMOS, RANDOM_EQUAL_DEMOS),
    margin=0.01,
    control=(RELIFT, UNTRAINED),
    theirs="With Qwen2.5-Math-7B, ReLIFT's mean accuracy is 52.6. It falls to 45.5 if the buffer "
    f"takes other questions than the hardest {_UNCONFIRMED}.",
    scale="A transformer of 0.1 million weights learns tasks on digits. We average three mixes, in "
    "which 0%, 10% and 25% of the questions are of a task that RL cannot reach. Each hybrid gets "
    "ReLIFT's RL steps, and as many demonstrations as it used with that seed.",
)
AT_EQUAL_TIME = replace(
    AT_EQUAL_DEMONSTRATIONS,
    id="equal-time",
    statement="In equal time, ReLIFT beats hybrids that may have a demonstration for every "
    "question.",
    baselines=(SFT_FIRST_EQUAL_TIME, MIXED_LOSS_EQUAL_TIME),
    theirs="ReLIFT scores 52.6 with 8,000 demonstrations in 52 hours. With 46,000, SFT then RL "
    f"scores 50.7 in 57 hours, and RL with an SFT loss 48.6 in 114 {_UNCONFIRMED}.",
    scale="Our teacher is a program, whose answers are flawless and as short as the model's own. "
    "The paper's is a larger model that reasons at length. LUFFY, a further hybrid of the paper's, "
    "is not tried.",
)
UNFAMILIAR = replace(
    AT_EQUAL_DEMONSTRATIONS,
    id="unfamiliar",
    statement="With equally many demonstrations, ReLIFT also beats the hybrids on questions unlike "
    "any that were trained on.",
    metric="share of sampled answers to unfamiliar questions that are right",
    theirs="The paper trains on maths, and reports a lead on MMLU-Pro, which covers other subjects "
    f"{_UNCONFIRMED}.",
    scale="An unfamiliar number starts with two equal digits, as none did in training or "
    "pre-training. That is a far smaller step than a new subject.",
)
RL_ON_EASY = replace(
    AT_EQUAL_DEMONSTRATIONS,
    id="rl-on-easy",
    statement="On easy and medium questions, RL improves a model more than SFT does.",
    metric="share of right answers where the untrained model had 3 or more of 8 right",
    method=RL,
    baselines=(SFT,),
    control=(RL, UNTRAINED),
    theirs="RL does better on these two tiers, and SFT even loses some easy questions "
    f"{_UNCONFIRMED}.",
    scale="Both get the same questions and the same number of updates, and SFT has a demonstration "
    "for each. Both can come near 100% on these questions, which leaves little room.",
)
SFT_ON_HARDEST = replace(
    RL_ON_EASY,
    id="sft-on-hardest",
    statement="On the hardest questions, SFT improves a model more than RL does.",
    metric="share of right answers where the untrained model had none of 8 right",
    method=SFT,
    baselines=(RL,),
    control=(SFT, UNTRAINED),
    theirs=f"SFT does better than RL on this tier {_UNCONFIRMED}.",
    scale="We built one task so that RL cannot reach it, which favours this finding. The mix with "
    "0% of that task shows what is left without it.",
)

_OWN_RIVALS = AT_EQUAL_DEMONSTRATIONS.on_own_data(
    "An adapter on the model's top four blocks learns your questions, from batches of eight with "
    "four rollouts each. Each method gets equally many learning rates in tuning, one for both "
    "kinds of step.",
    statement="On your questions, ReLIFT beats RL alone, and RL after as many demonstrations as "
    "ReLIFT used.",
    unit="seed, or question",
    baselines=(SFT_FIRST_EQUAL_DEMOS, RL),
    control=(SFT, UNTRAINED),
)
ON_OWN_DATA = (
    _OWN_RIVALS,
    _OWN_RIVALS.on_own_data(
        "SFT makes as many updates as ReLIFT has iterations, with a demonstration for every "
        "question.",
        id="beats-sft",
        statement="On your questions, ReLIFT beats SFT alone.",
        baselines=(SFT,),
        theirs="The abstract says that it beats both RL and SFT, with fewer demonstrations.",
    ),
)
