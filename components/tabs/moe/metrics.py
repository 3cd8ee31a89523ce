"""What a sweep calls each metric of this tab."""

from backend.engines.moe.spec import POLICIES
from components.draw.view import by_method

_DROPPED = {"dropped": "Share of the tokens' experts that are dropped"}
_SPEED_UP = {"speed_up": "Speed-up by load alone"}
_RULES = {"dropless": "No cap"} | {
    name: POLICIES[name] for name in ("score", "order", "random", "expanded")
}
LABELS = {
    "latency": {
        **_SPEED_UP,
        "compute_speed_up": "Modelled speed-up of the experts' work",
        "expert_layers_speed_up": "Modelled speed-up of the expert layers",
        "end_to_end_speed_up": "Modelled speed-up from end to end",
        **_DROPPED,
        "layer_speed_up": "The drawn layer: speed-up by load alone",
        "capacity": "The drawn layer: an expert's capacity, in tokens",
        "mean_load": "An expert's mean load, in tokens",
    },
    "quality": {
        "perplexity": "Perplexity with the cap",
        "dropless_perplexity": "Perplexity with no cap",
        "changed": "Share of next-token predictions that change",
        **_DROPPED,
        **_SPEED_UP,
    },
    "costs": {
        "fixed_us": "Expert overhead, µs",
        "token_us": "Expert, µs a token",
        "dense_us": "Dense part, µs a token",
    },
    "claim": {
        "effect": "The accuracy that Expanded Drop adds",
        "speed_up": "Speed-up of dropping by score",
        **by_method(_RULES, {"{}_perplexity": "perplexity"}),
    },
}
