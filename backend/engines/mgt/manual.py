"""Text that people certainly wrote: the language reference that ships with Python."""

import functools
import re

from backend.core.contract.results import Source

SOURCE = Source(name="Python's reference manual", kind="real", credit="Python Software Foundation")
WORDS = 85


@functools.cache
def passages() -> list[str]:
    """Runs of prose paragraphs, without their markup, in the manual's order."""
    from pydoc_data.topics import topics

    found: list[str] = []
    seen: set[str] = set()
    for topic in sorted(topics, key=lambda name: name != "objects"):  # its plainest page first
        run = ""
        for part in topics[topic].split("\n\n"):
            text = " ".join(re.sub(r'[*"]|\[\d+\]', "", part).split())
            letters = sum(c.isalpha() or c == " " for c in text)
            if part[:1].isupper() and text.endswith(".") and letters > 0.95 * len(text):
                run += "" if text in seen else f" {text}"
                seen.add(text)
            else:
                run = ""
            if len(run.split()) >= WORDS:
                found.append(run.strip())
                run = ""
    return found
