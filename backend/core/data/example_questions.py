"""The model-written multiple-choice questions that ship with Paperplay."""

import json
from typing import Any

from backend.core.contract import config
from backend.core.contract.results import Source

SOURCE = Source(name="Paperplay's example questions", kind="model-written")


def rows() -> list[dict[str, Any]]:
    """Each has a `question`, its `choices`, and as `answer` the index of the right one."""
    text = (config.ASSETS / "npsq" / "questions.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]
