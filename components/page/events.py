"""Options shared by the page's events."""

from typing import Any

# Values arrive unprocessed, so that every refusal comes from the settings' own validation. The
# runner does the queueing, so Gradio sets no limit of its own.
SERVER: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    # Otherwise, at each message, the browser would search the page for every output so far.
    "show_progress_on": [],
    "preprocess": False,
    "concurrency_limit": None,
}


def in_browser(script: str) -> dict[str, Any]:
    """Options for an event that only runs JavaScript."""
    return {"fn": None, "js": script, "api_visibility": "private", "show_progress": "hidden"}
