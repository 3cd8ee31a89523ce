"""The findings of RAPPO's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

RAPPO, DPO, RANDOM = "RAPPO", "DPO", "Random dropping"
UNTRAINED, GUESSING = "Untrained", "Guessing"
LOSS_NAMES = {"dpo": DPO, "ipo": "IPO", "simpo": "SimPO"}
PAPERS_QS, Q = (1, 2, 4), 4  # the values that the paper tries, and its best one on IMDb
RATE = "learning rate"  # the one option that is tuned
_UNCONFIRMED = "(from a summary that we could not confirm)"


def filtered(loss_name: str, q: int = Q) -> str:
    """The name of a loss with RAPPO's filter in it."""
    return f"{loss_name} with the filter, q = {q}"


def dropping_at_random(loss_name: str) -> str:
    """The name of a loss that drops as many pairs as the filter, but any."""
    return f"{loss_name} with random dropping"


SENTIMENT = FindingSpec(
    id="sentiment",
    statement="Tuned on the same preferences for positive reviews, a language model writes more "
    "positive text with RAPPO than with DPO or with random dropping.",
    kind="superiority",
    metric="probability that a sampled text is positive, by a sentiment model",
    unit="seed",
    method=RAPPO,
    baselines=(DPO, RANDOM),
    margin=0.01,
    control=(DPO, UNTRAINED),
    theirs="A sentiment reward of 1.68 at q = 4 against DPO's 1.55, on IMDb with GPT-2 Large, and "
    f"a gain of 3.5% with GPT-2 Small {_UNCONFIRMED}. Random dropping is our addition.",
    scale="We tune the last block of distilgpt2 with LoRA, for 24 steps of 16 IMDb pairs at q = 4 "
    "and β = 1, with its vocabulary cut to about 7,000 tokens. Prompts and answers are cut to 6 "
    "tokens. Each model then adds 8 tokens to 200 new prompts, and DistilBERT judges the whole "
    "text. The threshold τ = 1 is our reading.",
)


def _inside(loss: str, scale: str) -> FindingSpec:
    name = LOSS_NAMES[loss]
    return replace(
        SENTIMENT,
        id=loss,
        statement=f"The filter also improves another loss of DPO's kind, {name}.",
        metric="share of held-out pairs that training moved towards their label",
        method=filtered(name),
        baselines=(name, dropping_at_random(name)),
        control=(name, GUESSING),
        variants=tuple(filtered(name, q) for q in PAPERS_QS if q != Q),
        theirs="The abstract says that the filter fits into any loss of DPO's kind. That it then "
        f"helps {name} is our reading, and we know of no figure for it.",
        scale=scale,
    )


IN_IPO = _inside(
    "ipo",
    "A linear policy on distilgpt2's features takes 200 steps of 16 whole IMDb pairs, with q = 4 "
    "and no label flipped. It cannot write, so it is judged on pairs.",
)
IN_SIMPO = _inside(
    "simpo",
    "The policy and the pairs are those of IPO. SimPO has no reference model, so we keep one for "
    "the filter's gate alone. The linear policy is exact for SimPO only where a pair's answers are "
    "equally long.",
)
SAFETY = replace(
    SENTIMENT,
    id="safety",
    statement="RAPPO makes a model more helpful and less harmful than DPO does.",
    metric="helpfulness and harmlessness on PKU-SafeRLHF",
    baselines=(DPO,),
    theirs="Helpfulness is 34.8% above DPO's, and the score for harm is 21.0% below it.",
    scale=f"The paper tunes Mistral-7B {_UNCONFIRMED}. distilgpt2 cannot answer a request at all.",
    lacking="It takes the PKU-SafeRLHF data, models that judge help and harm, and GPUs to tune a "
    "model of 7 billion weights.",
)
ON_OWN_DATA = (
    SENTIMENT.on_own_data(
        "An adapter on the model's last block learns your pairs, with no label flipped. A quarter "
        "of each batch may be dropped, at β = 0.1. We have no judge of your preferences, so the "
        "test is on held-out pairs, where the paper judges written text. Each method gets equally "
        "many learning rates in tuning.",
        id="held-out-pairs",
        statement="Tuned on your preferences, a language model follows them better with RAPPO "
        "than with DPO or with random dropping.",
        metric=IN_IPO.metric,
        unit="seed, or prompt",
        control=(DPO, GUESSING),
    ),
)
