"""What a view is told to show next, by a server or by the static edition."""

from dataclasses import dataclass, replace
from typing import Literal

from backend.core.contract.results import Result
from components.draw import status
from components.page import pictures, placement
from components.page.pictures import Picture
from components.page.reopening import Reopened


@dataclass(frozen=True)
class Frame:
    """An update of a view. With no picture, the one that it has stays.

    A `foreign` picture was made with other settings than those asked for. A `guarded` run goes on
    when the controls change. A run is `lost` if this server does not know it. One that takes
    minutes or fetches data is `unconfirmed` at the first press. The page lets `pause` seconds
    pass before it asks again after a run that waits in the queue.
    """

    state: Literal["done", "running", "waiting", "stopped", "error", "lost", "unconfirmed"]
    status: str
    picture: Picture | None = None
    foreign: bool = False
    fraction: float | None = None
    guarded: bool = False
    pause: float = 0


def saved(result: Result) -> Frame:
    """Show a result that the visitor opened from a file."""
    picture, reopened = (
        pictures.draw(placement.view(result.experiment).view, result, "saved"),
        Reopened.of(result),
    )
    settings = reopened.values | {name: result.settings[name] for name in reopened.lost}
    return Frame("done", status.FROM_FILE, replace(picture, settings=settings), bool(reopened.lost))
