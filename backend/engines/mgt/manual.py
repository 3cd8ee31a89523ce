"""Text that people certainly wrote: the language reference that ships with Python."""

import functools
import re

WORDS = 85


@functools.cache
def passages() -> list[str]:
    """Join consecutive prose paragraphs into passages of `WORDS` words or more, without markup."""
    from pydoc_data.topics import topics

    collected: list[str] = []
    seen: set[str] = set()
    for topic in sorted(topics, key=lambda name: name != "objects"):  # its plainest page first
        passage = ""
        for paragraph in topics[topic].split("\n\n"):
            text = " ".join(re.sub(r'[*"]|\[\d+\]', "", paragraph).split())
            letters = sum(c.isalpha() or c == " " for c in text)
            if paragraph[:1].isupper() and text.endswith(".") and letters > 0.95 * len(text):
                passage += "" if text in seen else f" {text}"
                seen.add(text)
            else:
                passage = ""
            if len(passage.split()) >= WORDS:
                collected.append(passage.strip())
                passage = ""
    return collected
