"""The findings of DFT's paper, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

DFT, SFT, UNTRAINED = "DFT", "SFT", "Untrained"
COOLED_DFT, COOLED_SFT = "DFT at its best temperature", "SFT at its best temperature"
SUBTRACTING = "Always subtracting"
TAUGHT_DFT, TAUGHT_SFT = "DFT with a teacher", "SFT with a teacher"
OFFLINE_DFT, OFFLINE_SFT, RL = "DFT on its own answers", "SFT on its own answers", "RL"
DFT_THEN_RL, SFT_THEN_RL = "DFT then RL", "SFT then RL"

SAMPLED = FindingSpec(
    id="sampled",
    statement="After DFT, more sampled answers to new problems are right than after SFT.",
    kind="superiority",
    metric="chance that an answer, sampled at temperature 1, is right",
    unit="seed, or story with its problems",
    method=DFT,
    baselines=(SFT,),
    margin=0.01,
    control=(DFT, UNTRAINED),
    theirs="On five maths benchmarks, Qwen2.5-Math-1.5B gains 15.66 points with DFT and 2.09 with "
    "SFT, in the mean of 16 answers sampled at temperature 1.",
    scale="An adapter of SmolLM2, of 135 million weights, learns to write the equation for SVAMP's "
    "word problems of one operation, and is tested on other stories. The paper tunes whole models "
    "on 100,000 long solutions. We add up the right equations' probabilities instead of sampling.",
)
COOLED = replace(
    SAMPLED,
    id="best-temperature",
    statement="DFT still beats SFT when each may answer at its best temperature.",
    metric="chance that an answer is right",
    method=COOLED_DFT,
    baselines=(COOLED_SFT,),
    control=(COOLED_DFT, UNTRAINED),
    theirs="The paper's figures are at temperature 1. It says that DFT generalises better, and so "
    "we ask whether its lead is more than a lower temperature gives for nothing.",
    scale="These are the same problems. Each method's temperature was tuned with its rate.",
)
HALF_KNOWN = replace(
    SAMPLED,
    id="half-known",
    statement="On tasks that the model half knows, more sampled answers are right after DFT than "
    "after SFT.",
    unit="seed",
    method=TAUGHT_DFT,
    baselines=(TAUGHT_SFT,),
    control=(TAUGHT_DFT, UNTRAINED),
    theirs="The paper's models can do much of its maths before they are tuned, and SmolLM2 little "
    "of ours. So this repeats the first finding where the model is strong.",
    scale="A transformer of 0.1 million weights, which gets half of its sampled answers right, "
    "learns three tasks on digits from a flawless teacher.",
)
OFFLINE = FindingSpec(
    id="own-answers",
    statement="Trained only on the starting model's own right answers, DFT is as good as "
    "reinforcement learning (RL).",
    kind="non-inferiority",
    metric="chance that an answer, sampled at temperature 1, is right",
    unit="seed",
    method=OFFLINE_DFT,
    baselines=(RL,),
    variants=(OFFLINE_SFT,),
    margin=0.01,
    control=(OFFLINE_DFT, UNTRAINED),
    theirs="With Qwen2.5-Math-1.5B, DFT scores 35.43 in this offline setting, the RL method GRPO "
    "32.00, and SFT on the same answers 23.97.",
    scale="The small transformer gets better at its three tasks with no teacher. All methods "
    "get the same questions, and as many samples and updates. The model's mistakes are mostly "
    "random slips, which growing surer is enough to remove. That suits DFT.",
)
LATER_RL = replace(
    OFFLINE,
    id="later-rl",
    statement="RL ends higher when it starts from DFT than from SFT.",
    kind="superiority",
    method=DFT_THEN_RL,
    baselines=(SFT_THEN_RL,),
    variants=(),
    control=(DFT_THEN_RL, UNTRAINED),
    theirs="The paper says that DFT gives later RL a better start. We could not confirm its "
    "figures, so the design is our reading.",
    scale="The same small model learns from a flawless teacher, and then by GRPO. It half knows "
    "every task already, as the paper's models do. The sensitivity table adds one that it has "
    "never seen.",
)
ALL = (SAMPLED, COOLED, HALF_KNOWN, OFFLINE, LATER_RL)

_OWN_ANSWERS = SAMPLED.on_own_data(
    "An adapter on the model's top four blocks learns your examples. Only your own response counts "
    "as right, word for word, so a long one is never sampled: see the second finding for those. "
    "Both methods get equally many learning rates, which are judged by tokens.",
    statement="After DFT, more sampled responses to held-out prompts are right than after SFT.",
    metric="chance that a response, sampled at temperature 1, is exactly yours",
    unit="seed, or prompt",
    control=(SFT, UNTRAINED),
)
ON_OWN_DATA = (
    _OWN_ANSWERS,
    _OWN_ANSWERS.on_own_data(
        "These are the same adapters. DFT sharpens a model, as a lower temperature would, so the "
        "sensitivity table also compares the top guesses.",
        id="sampled-tokens",
        statement="After DFT, more sampled tokens of your responses are right than after SFT.",
        metric="chance that a sampled token is yours, given your tokens before it",
        theirs="The paper judges final answers, and has no figure for tokens.",
    ),
)
