"""`concm.compare`: ConCM beside each of its halves, a fixed structure and plain prototypes."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.engines.concm import feature_sets, incremental
from backend.engines.concm.outputs import CompareOutcome
from backend.engines.concm.spec import ConcmCompareSettings


def run(settings: ConcmCompareSettings, upload: Upload | None) -> Steps[CompareOutcome]:
    """Run all five methods through the stages, the quickest method first."""
    features = yield from feature_sets.load(use_cifar=settings.dataset == "cifar")
    stages = (len(features.classes) - features.base) // features.per_stage
    methods = list(reversed(incremental.METRICS))
    for rows in incremental.compare_methods(features, settings, methods):
        outcome: CompareOutcome = Outcome(
            metrics=incremental.summary(rows), tables={"stages": rows}, data=[features.source]
        )
        fraction = len(rows) / len(methods) / (stages + 1)
        yield Progress(message=rows[-1]["method"], fraction=fraction, partial=outcome)
    return outcome
