"""What a sweep calls each metric of this tab."""

from backend.engines.team_trust.spec import ASSISTANTS
from components.draw.view import by_method

_MODELS = {"learned": "Learned model", "cognitive": "Cognitive model", "equal": "Equal shares"}
_SHARERS = {"language": "Language model", "teammates": "Teammates", "equal": "Equal shares"}
_STUDIED = {
    **by_method(ASSISTANTS, {"{}_score": "the teams' score after round 10"}),
    **by_method(_MODELS, {"{}_error": "error in a share of influence"}),
}
LABELS = {
    "watch": {
        **by_method(
            {"": "This assistant", "honest": ASSISTANTS["honest"], "alone": ASSISTANTS["none"]},
            {"{}_score": "the teams' score after round 10"},
        ),
        "share": "The assistant's share of influence after round 10",
        "accuracy": "The assistant's accuracy after round 10",
        "caught": "Share of teams that have muted the assistant",
    },
    "study": {
        **_STUDIED,
        "people_w": "Weight of a person's failure",
        "assistant_w": "Weight of the assistant's failure",
    },
    "language": by_method(
        _SHARERS, {"{}_late": "score after round 10", "{}_early": "score up to round 10"}
    ),
    "claim": {"effect": "The learned planner's harm beyond its rival's", **_STUDIED},
}
