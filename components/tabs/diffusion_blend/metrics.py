"""What a sweep calls each metric of this tab."""

from backend.engines.diffusion_blend.settings import PROMPTED_REWARDS, REWARDS
from components.draw.view import by_method

_MODELS = {"blend": "Your blend", "base": "Base model"}
LABELS = {
    "draw": {
        "reward": "Your blend: weighted reward",
        "base_reward": "Base model: weighted reward",
        **{
            name: f"Your blend: {PROMPTED_REWARDS[name]} reward"
            for name in ("happy", "warm", "night", "plain")
        },
        "prompt_kept": "Share of the prompt's words found in the pictures",
    },
    "tune": {
        "tuned_reward": "Mean reward after tuning",
        "base_reward": "Mean reward before tuning",
    },
    "plane": {
        "distance": "Your blend: distance from the exact samples",
        "base_distance": "Base model: distance from the exact samples",
        "reward": "Your blend: weighted reward",
        "target_reward": "Exact samples: weighted reward",
        "base_reward": "Base model: weighted reward",
    },
    "images": by_method(
        _MODELS,
        {"{}_reward": "weighted reward"}
        | {f"{{}}_{name}": f"{label} reward" for name, label in REWARDS.items()},
    ),
    "strip": {
        f"{name}_change": f"{label} reward: change along the strip"
        for name, label in REWARDS.items()
    },
    "claim": {
        "effect": "The blend's lead over its rival, in reward",
        **by_method(
            {"mpa": "DB-MPA", "ls": "DB-MPA-LS", "kla": "DB-KLA"},
            {"{}_recovered": "share of retraining's gain"},
        ),
    },
}
