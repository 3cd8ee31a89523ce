"""A paper's written parts: its lesson, the source of its method, and its citation."""

import re
from importlib import resources

from backend.core.contract import Paper

HOW = "How it works"
DIFFERS = "How this differs from the paper"
READING = "Reading the claim check"


def sections(paper: Paper) -> dict[str, str]:
    """The Markdown under each `##` heading of the lesson."""
    text = (paper.assets / "lesson.md").read_text(encoding="utf-8")
    _, *parts = re.split(r"^## (.+)\n", text, flags=re.MULTILINE)
    return {title: body.strip() for title, body in zip(parts[::2], parts[1::2], strict=True)}


def source(paper: Paper) -> str:
    """The text of `method.py`."""
    return (resources.files(paper.engine) / "method.py").read_text(encoding="utf-8")


def citation(paper: Paper) -> str:
    """The paper's reference, in Markdown."""
    return f"{paper.authors}. *{paper.title}.* ICLR 2026. <{paper.url}>"
