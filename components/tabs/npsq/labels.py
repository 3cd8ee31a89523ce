"""What the tab's views share: a model's label, and the settings that open a question."""

import json
from pathlib import Path

from backend.core.models import hub


def model_label(name: str) -> str:
    """Return a model's name as the page shows it."""
    labels = hub.language_model_options() | {hub.FLAN_T5_BASE.name: "Flan-T5 base"}
    return labels.get(name, Path(name).name)


def question_settings(question: str, choices: list[str], **more: object) -> str:
    """Return the JSON with which `page.js` brings a question into the view of `npsq.question`."""
    return json.dumps(
        {"question": question, "choices": choices, "story": False, "opening": ""} | more
    )
