"""Each tab's goals of quality, from its recorded claim check.

`paperplay claims --rerun` renews those. A floor is what a baseline must reach before an effect
means anything.
"""

from typing import Any

from backend.core import catalog, recorded
from backend.core.contract.results import Record, Result
from backend.core.models import hub
from backend.engines.mgt import calibration
from backend.engines.mgt.settings import NON_NATIVE, RATES
from benchmarks.report import at_least, report

# The paper, what is asked, its metric, and the least that it should be: a number or another metric.
FLOORS: tuple[tuple[str, str, str, float | str], ...] = (
    ("diffusion-blend", "DB-MPA's share of retraining's gain", "mpa_recovered", 0.9),
    ("dft", "SFT, against the untrained model", "sft", "untrained"),
    ("rappo", "DPO on clean labels", "dpo", 0.65),
    ("prefix-memory", "LoRA, against three times chance", "lora", 3 / 6),
    ("perfit", "LoRA per user, against the untrained model", "lora", "untrained"),
    ("prompt-bandits", "prompts on the true front", "front", 4),
    ("align-sam", "SGD on clean labels", "clean", 0.9),
    ("compressm", "the full model", "full", 0.8),
    ("mip", "flow's best coverage", "flow", 0.6),
    ("concm", "plain prototypes on base classes", "plain_base", 0.5),
    ("hadola", "the seed, against the commonest answer", "seed_accuracy", "commonest_accuracy"),
    ("team-trust", "equal weights' error, against the learned", "equal_error", "learned_error"),
)


def _claim(paper: str) -> Result:
    found = recorded.read(catalog.paper(paper), f"{paper}.claim")
    assert found
    return found


def _rows(paper: str, table: str, key: str = "method") -> dict[str, Record]:
    return {row[key]: row for row in _claim(paper).tables[table]}


def main() -> None:
    """Check the recorded claims against their minimum scores, running no experiment."""
    print("As recorded, not measured now.")
    for paper, what, metric, least in FLOORS:
        metrics: dict[Any, Any] = _claim(paper).metrics
        at_least(f"{paper}: {what}", metrics[metric], metrics.get(least, least))
    relift = _rows("relift", "scores")
    for method, tier in (("RL", "medium"), ("SFT", "hardest")):
        what = f"relift: {method} on the {tier} tier, against untrained"
        at_least(what, relift[method][tier], relift["Untrained"][tier])
    findings = _rows("cxr-qba", "findings", "finding")
    for finding in ("cardiomegaly", "pleural effusion", "atelectasis"):
        at_least(f"cxr-qba: MCC on {finding}", findings[finding]["rules"], 0.7)
    for audit in calibration.shipped(hub.SMOLLM2.name).pick("binoculars").audits:
        if not audit.machine:
            flagged = audit.flagged["10"][list(RATES).index(0.01)]
            most = 2 if audit.name == NON_NATIVE else 3
            report(f"mgt, flagged at 1%: {audit.name}", 100 * flagged / audit.n, most, "%")
    board = [paper for paper in catalog.PAPERS if _claim(paper).claim]
    at_least("rows of the scoreboard", len(board), len(catalog.PAPERS))
