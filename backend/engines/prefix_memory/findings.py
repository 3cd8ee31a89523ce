"""The findings of PrefixMemory's paper, and how each is tested. It imports nothing heavy."""

from dataclasses import replace
from typing import Final, Literal

from backend.core.contract.findings import FindingSpec

MethodName = Literal[
    "PrefixMemory", "Prefix tuning", "Prefix of 96", "Prefix, random start", "LoRA", "Untrained"
]
MEMORY: Final = "PrefixMemory"
PREFIX: Final = "Prefix tuning"  # 32 tokens, which start from the list of labels
LONG_PREFIX: Final = "Prefix of 96"  # on SmolLM2, exactly as many weights as the memory
RANDOM_PREFIX: Final = "Prefix, random start"  # 32 tokens, as peft starts them
LORA: Final = "LoRA"
UNTRAINED: Final = "Untrained"
BEFORE_FILLER, AFTER_FILLER = "The prefix with no filler", "The prefix after filler"
_UNCONFIRMED = "(from summaries that we could not confirm)"

BEATS_PREFIX = FindingSpec(
    id="beats-prefix",
    statement="On a modern language model, PrefixMemory learns from a few examples better than "
    "prefix tuning.",
    kind="superiority",
    metric="held-out accuracy",
    unit="draw of intents and examples",
    method=MEMORY,
    baselines=(PREFIX, RANDOM_PREFIX, LONG_PREFIX, UNTRAINED),
    margin=0.01,
    control=(LORA, UNTRAINED),
    theirs="With one example of each class, it gains 29.4 points over prefix tuning, as a mean of "
    f"six settings {_UNCONFIRMED}.",
    scale="SmolLM2 135M learns six intents of Banking77 from four short requests of each, in 20 "
    "steps. Every method, and the untrained model, reads the same list of labels first. The "
    "paper's models have 3 and 7 billion weights, and train far longer. The memory's shape and "
    "start are our reading.",
)
AS_GOOD_AS_LORA = replace(
    BEATS_PREFIX,
    id="as-good-as-lora",
    statement="PrefixMemory is as accurate as LoRA.",
    kind="non-inferiority",
    baselines=(LORA,),
    theirs=f"It gains 8.1 points over LoRA in the same six settings {_UNCONFIRMED}.",
    scale="These are the same trainings. Our LoRA has rank 16 and 921,600 weights, and the memory "
    "1,105,920. Ten draws can show a large loss, but can hardly rule out one of a single point.",
)
PREFIX_FADES = replace(
    BEATS_PREFIX,
    id="prefix-fades",
    statement="A trained prefix gets less of the attention as the input grows.",
    metric="fall in the prefix's share of the answer's attention, averaged over heads and layers",
    method=AFTER_FILLER,
    baselines=(BEFORE_FILLER,),
    lower_is_better=True,
    control=(PREFIX, UNTRAINED),
    control_metric="accuracy",
    theirs="The paper argues this from the softmax, and blames it for the weakness of prefix "
    "tuning. We know of no figure for it.",
    scale="We put 256 tokens of unrelated text between the trained prefix of 32 and each request. "
    "The prefix was trained with none. A smaller share need not mean worse answers, so both are "
    "drawn below.",
)
ON_OWN_DATA = (
    BEATS_PREFIX.on_own_data(
        "Each seed draws its own few examples of your labels. Every method, and the untrained "
        "model, reads the same list of labels first, and gets equally many learning rates in "
        "tuning. The prefix has 32 tokens. The memory's shape and start are our reading.",
        statement="PrefixMemory learns your labels from a few examples better than prefix tuning.",
        unit="seed, or text",
        baselines=(PREFIX, UNTRAINED),
    ),
    AS_GOOD_AS_LORA.on_own_data("These are the same trainings.", unit="seed, or text"),
)
