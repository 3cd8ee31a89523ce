"""What a sweep calls each metric of this tab."""

from backend.engines.prefix_memory.findings import LORA, MEMORY, PREFIX, UNTRAINED
from components.draw.view import by_method

_TRAINED = {"memory": MEMORY, "prefix": PREFIX, "lora": LORA}
_ACCURACY = {"{}": "test accuracy"}
LABELS = {
    "attention": {
        "prefix_share": "The prefix's share of attention",
        "memory_share": "The memory's share of the output",
        "request_share": "The request's share of attention",
        "even_share": "The prefix's share if attention were even",
        "prefix_share_short": "The prefix's share with no filler",
        "memory_share_short": "The memory's share with no filler",
    },
    "train": by_method(_TRAINED | {"untrained": UNTRAINED, "chance": "Guessing"}, _ACCURACY)
    | by_method(_TRAINED, {"{}_weights": "trained weights"}),
    "claim": {
        "effect": "PrefixMemory's lead over its rival, in accuracy",
        **by_method(_TRAINED | {"chance": "Guessing"}, _ACCURACY),
    },
}
