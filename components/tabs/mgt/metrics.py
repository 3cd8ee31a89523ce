"""What a sweep calls each metric of this tab."""

from components.draw.view import by_method

_STAGES = {"": "Calibrated", "raw": "Raw"}
_TOKENS = {"tokens": "The text's length, in tokens"}
LABELS = {
    "detect": by_method(
        _STAGES,
        {
            "{}_score": "the text's score",
            "{}_threshold": "threshold",
            "{}_human_below": "share of human texts that score lower",
            "{}_machine_below": "share of machine texts that score lower",
        },
    )
    | _TOKENS,
    "write": {
        **by_method(_STAGES, {"{}_score": "the text's score"}),
        "threshold": "Calibrated: threshold",
        **_TOKENS,
    },
    "attack": {"score_after": "Score after the attack", "score_before": "Score before the attack"},
    "evaluate": {
        **by_method(_STAGES, {"{}_auroc": "AUROC", "{}_tpr": "caught at 1% on the ROC curve"}),
        "machines_flagged": "Share of machine texts flagged",
        "humans_flagged": "Share of human texts flagged",
    },
    "claim": by_method(
        _STAGES | {"position_weight": "Position weight alone"}, {"{}_auroc": "AUROC"}
    ),
}
