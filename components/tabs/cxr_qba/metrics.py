"""What a sweep calls each metric of this tab."""

from backend.engines.cxr_qba.spec import EXTRACTOR_NAMES
from components.draw.view import by_method

_AGREEMENT = by_method(EXTRACTOR_NAMES, {"{}": "MCC with the codes"})
LABELS = {
    "report": {
        "observations": "Observations that the report states",
        "present": "Observations that are present",
        "unresolved": "Observations that match no known finding",
        "questions": "Questions of any grade",
        "fine_tuning": "Questions of grade A or better",
        "pre_training": "Questions of grade B or better",
    },
    "collection": _AGREEMENT | {"pairs": "Question-answer pairs", "reports": "Reports"},
    "claim": {"effect": "The language model's lead over its rival, in MCC", **_AGREEMENT},
}
