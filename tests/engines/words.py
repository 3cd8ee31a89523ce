"""What a view says about a result, and results with chosen numbers."""

from typing import Any

from backend.core import catalog, recorded
from backend.core.contract.results import Result
from tests.components.draw.test_wording import VIEWS
from tests.components.draw.visible import visible


def said(result: Result) -> str:
    """The view's sentence, as plain text."""
    return visible(VIEWS[result.experiment].say(result))


def pictured(result: Result) -> str:
    """The words in all of the view's pictures."""
    return "\n".join(visible(panel.draw(result)) for panel in VIEWS[result.experiment].pictures)


def record(name: str) -> Result:
    """A copy of an experiment's recorded result, which a test may change."""
    result = recorded.read(catalog.find(name)[0], name)
    assert result
    return result.model_copy(deep=True)


def with_metrics(result: Result, **metrics: Any) -> Result:
    """The result with some of its metrics replaced."""
    return result.model_copy(update={"metrics": result.metrics | metrics})
