"""What a sweep calls each metric of this tab."""

from components.draw.view import by_method

_QUALITY = {
    "{}_hypervolume": "share of the true hypervolume",
    "{}_reward": "true first score of its pick",
    "{}_precision": "share of its answer that is right",
    "{}_recall": "share of the true answer found",
    "{}_size": "prompts in its answer",
    "{}_pulls": "pulls spent",
}
_FRONT = {"front": "Prompts in the true Pareto set"}
LABELS = {
    "replay": {
        **by_method({"": "Bandit", "uniform": "Uniform sampling"}, _QUALITY),
        **_FRONT,
        "rounds": "Rounds of the search",
        "most_pulls": "The most pulls that one prompt got",
        "threshold": "Threshold on the second score",
        "best_first": "Highest first score in the true answer",
    },
    "budgets": {"repeats": "Seeds that were run"},
    "live": {"size": "Prompts accepted", "pulls": "Pulls spent"},
    "claim": {
        "effect": "The bandit's lead, in share of the hypervolume",
        "constrained_effect": "The bandit's lead under a constraint, in reward",
        **_FRONT,
    },
}
