"""The findings of the paper's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

BANDITS = REJECTS, HALVING, HALVING_LINEAR, HALVING_MLP = (
    "Rejects, means",
    "Halving, means",
    "Halving, linear",
    "Halving, MLP",
)
UNIFORMS = UNIFORM, UNIFORM_LINEAR, UNIFORM_MLP = "Uniform", "Uniform, linear", "Uniform, MLP"
LARGE_BUDGET, ONE_PULL = "Uniform, 50 pulls of each", "Uniform, one pull of each"
_UNCONFIRMED = "(from a summary that we could not confirm)"

TRADE_OFFS = FindingSpec(
    id="trade-offs",
    statement="The bandit finds more of the true hypervolume than uniform sampling at an equal "
    "budget.",
    kind="superiority",
    metric="share of the true hypervolume, averaged over 5 and 10 pulls per prompt",
    unit="abstract",
    method=REJECTS,
    baselines=UNIFORMS,
    margin=0.01,
    control=(LARGE_BUDGET, ONE_PULL),
    variants=tuple(name for name in BANDITS if name != REJECTS),
    theirs="At 8 to 10 pulls per prompt the bandit recovers about 90% of the hypervolume, and "
    f"uniform sampling 80% to 85% {_UNCONFIRMED}.",
    scale="SmolLM2 135M summarises 40 abstracts under 32 prompts. The paper's models have 7 and 8 "
    "billion weights, and summarise news under 30 to 100 prompts. We resample the abstracts into "
    "200 tables, search each 50 times, and take percentiles over the tables. Twenty other "
    "abstracts chose the bandit and its rival. The hypervolume's corner at zero is our reading.",
)
CONSTRAINED = replace(
    TRADE_OFFS,
    id="constrained",
    statement="Under a constraint on length, the bandit picks a better prompt than the best "
    "form of uniform sampling, which may use the bandit's estimators.",
    metric="chosen prompt's reward, averaged over 5 and 10 pulls per prompt",
    method=HALVING_MLP,
    variants=tuple(name for name in BANDITS if name != HALVING_MLP),
    theirs="The paper's rival is plain uniform sampling, as in the third finding. Lending it an "
    "estimator shows how much of the gain comes from dropping prompts early.",
    scale="These are the same tables, with a threshold of 0.5 on brevity. The reward is the "
    "prompt's true ROUGE-L, or 0 if its brevity is over a tenth short of the threshold. That "
    "definition is our reading.",
)
CONSTRAINED_PLAIN = replace(
    CONSTRAINED,
    id="constrained-plain",
    statement="Under that constraint, the bandit picks a better prompt than plain uniform "
    "sampling.",
    baselines=(UNIFORM,),
    theirs="The bandit reaches over 90% of the best feasible prompt's reward, and uniform sampling "
    f"20% to 50% {_UNCONFIRMED}.",
    scale="These are the second finding's searches.",
)
BY_GOAL = {"pareto": TRADE_OFFS, "feasible": CONSTRAINED}
ON_OWN_DATA = (
    TRADE_OFFS.on_own_data(
        "Your examples are resampled into many tables, each of which is searched several times. "
        "The rows in the same place under each prompt count as one example. Other examples of "
        "yours choose the rival, and the sensitivity table has the other bandits.",
        unit="example, or resampled table of them",
        variants=TRADE_OFFS.variants,
    ),
)
