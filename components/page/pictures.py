"""A result drawn for the browser: its panels, its sentence and the small print."""

import hashlib
import threading
from dataclasses import dataclass
from typing import Any, Literal

from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.core.memo import Memo
from components.draw import saved_results, status
from components.draw.markup import html
from components.draw.view import View

Origin = Literal["computed", "partial", "recorded", "saved"]


@dataclass(frozen=True)
class Picture:
    """All that a view shows of one result. A panel holds either `html` or a `figure` as JSON."""

    panels: list[dict[str, str]]
    sentence: str
    about: str
    settings: dict[str, Any]
    origin: Origin
    metrics: dict[str, int | float | None]


def draw(view: View, result: Result, origin: Origin | None = None) -> Picture:
    """Draw a result. Unless its `origin` is given, it is a finished one of this server's."""
    about = status.about(result) + status.settings(result, view.experiment.settings)
    if origin == "saved":
        said, about = saved_results.sentence(view, result), about + saved_results.numbers(result)
        drawn = [saved_results.picture(panel, result) for panel in view.pictures]
    else:
        said, drawn = view.say(result), [panel.draw(result) for panel in view.pictures]
    return Picture(
        [{"figure": one.to_json()} if isinstance(one, Figure) else {"html": one} for one in drawn],
        html("<p>{}{}</p>", "So far: " if origin == "partial" else "", said),
        about,
        result.settings,
        origin or ("recorded" if result.provenance.recorded else "computed"),
        result.metrics,
    )


_drawn, _drawing = Memo[Picture](128), threading.Lock()


def draw_once(view: View, result: Result) -> Picture:
    """Draw a result that anyone may see. A class that opens one link shares one drawing."""
    key = hashlib.sha256(result.to_json().encode()).digest()
    with _drawing:
        return _drawn.get(key) or _drawn.put(key, draw(view, result))
