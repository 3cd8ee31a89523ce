"""A finding: one sentence of a paper, as it is registered and as a result reports it."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

FindingKind = Literal["superiority", "non-inferiority", "equivalence", "identity"]
FindingOutcome = Literal[
    "supported", "contradicted", "too small to matter", "undecided", "not testable here"
]
IDENTITY_MARGIN = 1e-9


@dataclass(frozen=True, kw_only=True)
class FindingSpec:
    """A finding and its test, committed before the test is first run.

    `method` is compared with whichever of the `baselines` was best in tuning. `margin` is the
    smallest effect that matters, in the units of `metric`, and `unit` is what is replicated.
    `control` names two methods that are known to differ, the better one first: in `control_metric`,
    if that is not the finding's own. `variants` are other forms of the method, to try in its place.

    `theirs` gives the paper's own figure, and `scale` says how our test differs from the paper's.
    `lacking` names the data or hardware for want of which it cannot be tested. `repaired` says what
    was changed, if a control failed and the finding was registered again.
    """

    id: str
    statement: str
    kind: FindingKind
    metric: str
    unit: str
    method: str
    baselines: tuple[str, ...]
    margin: float
    control: tuple[str, str]
    theirs: str
    scale: str
    lower_is_better: bool = False
    control_metric: str = ""
    variants: tuple[str, ...] = ()
    lacking: str = ""
    repaired: str = ""

    def on_own_data(self, scale: str, **changes: Any) -> Self:
        """Register the finding for a user's file. `scale` says how it is tested there."""
        return replace(replace(self, scale=scale, variants=(), repaired=""), **changes)


class Finding(BaseModel):
    """A finding, tested. A positive effect favours the paper's method.

    `low` and `high` bound its 95% interval. For an identity they are the extreme gaps. `n` is the
    smaller of the counts that were resampled.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    statement: str
    kind: FindingKind
    metric: str
    unit: str
    baseline: str
    margin: float
    effect: float | None
    low: float | None
    high: float | None
    n: int | None
    outcome: FindingOutcome
