"""`compressm.train`: train a shrinking model beside its baselines, and ask them about a series."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.data.labelled import ClassificationTask
from backend.core.memo import Memo
from backend.engines.compressm.comparison import SizeComparison, accuracy_metrics
from backend.engines.compressm.findings import SHRUNK
from backend.engines.compressm.network import LruClassifier
from backend.engines.compressm.outputs import CompressmTrainTables, TrainOutcome
from backend.engines.compressm.spec import CompressmTrainSettings

_OutcomeAndNetworks = tuple[TrainOutcome, dict[str, LruClassifier]]
_last_training: Memo[_OutcomeAndNetworks] = Memo(1)  # so that a new question retrains nothing


def _train(
    task: ClassificationTask, settings: CompressmTrainSettings
) -> Steps[_OutcomeAndNetworks]:
    comparison = SizeComparison(task, settings)
    tables: CompressmTrainTables = {"curve": comparison.curve, "spectra": comparison.spectra}

    def outcome() -> TrainOutcome:
        return Outcome(
            metrics={
                **accuracy_metrics(comparison.accuracies()),
                "states": comparison.trainers[SHRUNK].states,
                "chance": 1 / len(task.classes),
            },
            tables=tables,
            notes=task.notes + comparison.compression.notes,
            data=[task.source],
        )

    for share in comparison.train():
        yield Progress(message="Training", fraction=share, partial=outcome())
    shrunk = comparison.networks[SHRUNK]
    tables["files"] = [labelled.download("the shrunk network", "network.safetensors", task, shrunk)]
    return outcome(), comparison.networks


def run(settings: CompressmTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train, then let each model classify one series."""
    task = labelled.uploaded(upload, settings, series=True) if upload else labelled.digits()
    question = labelled.question(task, settings.ask)
    key = (settings.without("ask"), upload)
    outcome, networks = yield from _last_training.through(key, _train(task, settings))
    return labelled.with_answers(outcome, task, networks, question)
