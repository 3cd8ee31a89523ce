"""What a sweep calls each metric of this tab."""

from backend.engines.dft import findings
from components.draw.view import by_method

_WEIGHTINGS = {"": "The chosen weighting", "sft": findings.SFT}
_METHODS = {"dft": findings.DFT, "sft": findings.SFT, "untrained": findings.UNTRAINED}
_TEST_SETS = ("sums", "facts", "equations", "solutions", "responses")
_WITH_RL = {
    "own_dft": findings.OFFLINE_DFT,
    "own_sft": findings.OFFLINE_SFT,
    "rl": findings.RL,
    "dft_then_rl": findings.DFT_THEN_RL,
    "sft_then_rl": findings.SFT_THEN_RL,
    "untrained": findings.UNTRAINED,
}
LABELS = {
    "weights": {
        **by_method(
            _WEIGHTINGS,
            {"{}_unlikely_share": "unlikely tokens' share of the gradient", "{}_loss": "loss"},
        ),
        "mean_probability": "Mean probability of a token",
        "unlikely": "Tokens with a probability under 5%",
    },
    "train": by_method(
        _METHODS,
        {f"{{}}_{name}_answer_sampled": f"right sampled answers, on {name}" for name in _TEST_SETS}
        | {f"{{}}_{name}_token_top": f"right top-guess tokens, on {name}" for name in _TEST_SETS},
    ),
    "reinforce": by_method(_WITH_RL, {"{}": "right sampled answers"}),
    "claim": {
        "effect": "DFT's lead over SFT, in right sampled equations",
        **by_method(_METHODS, {"{}": "right sampled equations"}),
    },
}
