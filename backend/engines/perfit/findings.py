"""The findings of PerFit's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace
from typing import Final

from backend.core.contract.findings import FindingSpec

PERFIT: Final = "PerFit"
COLLECTIVE: Final = "Collective edit"
PERSONAL: Final = "Personal edit alone"
RANK_1: Final = "PerFit, rank 1"
RANK_16: Final = "PerFit, rank 16"
LORA: Final = "LoRA per user"
SHARED_LORA: Final = "Shared LoRA"
RETRIEVAL: Final = "Retrieval"
COMMONEST: Final = "Commonest answer"
COUNTED: Final = "Collective edit and label counts"
UNTRAINED: Final = "Untrained"
# What is put in the prompt to shift the hidden state.
OWN_HISTORY, RANDOM_TEXT, OTHERS_ITEMS = "Own history", "Random text", "Other users' items"
PLANTED = "Random text and a planted direction"
_UNCONFIRMED = "(from a summary that we could not confirm)"
_ONE_SEED = "The shared stage has one seed, so the interval leaves out its chance."

AS_GOOD_AS_LORA = FindingSpec(
    id="as-good-as-lora",
    statement="With 97% fewer weights for each user, PerFit is as accurate as a LoRA for each "
    "user.",
    kind="non-inferiority",
    metric="accuracy on each user's later items",
    unit="user",
    method=PERFIT,
    baselines=(LORA,),
    margin=0.02,
    control=(LORA, UNTRAINED),
    variants=(RANK_1, RANK_16),
    theirs="On news categories, 0.818 against 0.810 for a LoRA for each user (OPPU). Over six "
    f"tasks, PerFit trains 81% to 98% fewer weights {_UNCONFIRMED}.",
    scale="We edit one layer of distilgpt2, for 40 news writers with up to 48 items each. The "
    "paper edits Llama-2-7B; its choice of layers is unconfirmed, and ours is not tuned. Both "
    "methods train a shared stage, and then each writer's own with a seed of that writer's. "
    f"{_ONE_SEED}",
)
LOW_RANK = FindingSpec(
    id="low-rank",
    statement="The personal shifts that users' histories make are of lower rank than those that "
    "random text makes.",
    kind="superiority",
    metric="share of a user's personal shift that lies in four directions fitted to the other "
    "users",
    unit="user",
    method=OWN_HISTORY,
    baselines=(RANDOM_TEXT,),
    margin=0.01,
    control=(PLANTED, RANDOM_TEXT),
    variants=(OTHERS_ITEMS,),
    theirs="On news categories, 4 of 4,096 directions hold 90% of the shifts. The paper compares "
    f"the size of random text's shift, and not its rank {_UNCONFIRMED}.",
    scale="A rank can never pass the number of users, so each writer is scored on directions that "
    "were fitted without them. Taking the collective shift away first is our reading. The "
    "interval resamples the writers' scores, and does not fit the directions again.",
)
PERSONAL_STAGE = replace(
    AS_GOOD_AS_LORA,
    id="personal-stage",
    statement="Adding the personal stage beats the collective stage alone.",
    kind="superiority",
    baselines=(COLLECTIVE,),
    margin=0.01,
    control=(COLLECTIVE, UNTRAINED),
    variants=(RANK_1, RANK_16),
    theirs="On news categories, Llama-2-7B goes from 0.792 with the collective stage to 0.818 with "
    f"both {_UNCONFIRMED}.",
    scale=f"These are the first finding's writers and edits. {_ONE_SEED}",
)
BEYOND_COUNTS = replace(
    PERSONAL_STAGE,
    id="beyond-counts",
    statement="The personal stage beats merely counting which labels each user has chosen.",
    baselines=(COMMONEST, COUNTED),
    theirs="We know of no such test in the paper. These are the strongest simple rivals that we "
    "know.",
    scale="One rival always gives the writer's commonest category. The other weighs the collective "
    f"edit's probabilities by how often the writer has chosen each category. {_ONE_SEED}",
)
FINDINGS = (AS_GOOD_AS_LORA, LOW_RANK, PERSONAL_STAGE, BEYOND_COUNTS)
ON_OWN_DATA = (
    AS_GOOD_AS_LORA.on_own_data(
        "A fifth of each user's rows is held out. Every stage gets equally many learning rates, "
        f"which are judged on a part of the first six users' histories. {_ONE_SEED}",
        statement="With far fewer weights for each of your users, PerFit is as accurate as a LoRA "
        "for each.",
        metric="accuracy on each user's held-out rows",
    ),
    PERSONAL_STAGE.on_own_data(
        f"These are the same users and edits. {_ONE_SEED}",
        metric="accuracy on each user's held-out rows",
    ),
)
