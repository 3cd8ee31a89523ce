"""From an effect and its interval to a finding's outcome."""

from backend.core.contract.findings import FindingKind, FindingOutcome
from backend.core.contract.results import MIN_ITEMS
from backend.core.stats.intervals import Estimate


def decide(kind: FindingKind, margin: float, effect: Estimate, controlled: bool) -> FindingOutcome:
    """Apply the first rule that matches. `controlled` says whether both controls have passed."""
    low, high = effect.low, effect.high
    if not controlled:
        return "not testable here"
    if effect.n < MIN_ITEMS or low is None or high is None:
        return "undecided"
    if kind == "superiority":
        if low > 0 and effect.value >= margin:
            return "supported"
        if high < 0 and effect.value <= -margin:
            return "contradicted"
        return "too small to matter" if high < margin else "undecided"
    if kind == "non-inferiority":
        if low > -margin:
            return "supported"
        return "contradicted" if high < -margin else "undecided"
    if low > -margin and high < margin:
        return "supported"
    if kind == "identity" or low > margin or high < -margin:
        return "contradicted"
    return "undecided"
