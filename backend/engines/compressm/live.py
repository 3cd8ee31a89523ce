"""Training as the visitor watches, and asking the trained networks something new."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.data.labelled import ClassificationTask
from backend.core.memo import Memo
from backend.engines.compressm.network import Network
from backend.engines.compressm.spec import KEYS, SHRUNK, Train
from backend.engines.compressm.training import Study

_Trained = tuple[Outcome, dict[str, Network]]
_last: Memo[_Trained] = Memo(1)


def _train(task: ClassificationTask, settings: Train) -> Steps[_Trained]:
    study = Study(task, settings)
    tables = {"curve": study.curve, "spectra": study.spectra}

    def outcome() -> Outcome:
        metrics = {KEYS[name]: accuracy for name, accuracy in study.scores().items()}
        metrics |= {"states": study.runs[SHRUNK].states, "chance": 1 / len(task.classes)}
        notes = task.notes + study.notes
        return Outcome(metrics=metrics, tables=tables, notes=notes, data=[task.source])

    for share in study.go():
        yield Progress(message="Training", fraction=share, partial=outcome())
    shrunk = study.networks[SHRUNK]
    tables["files"] = [labelled.download("the shrunk network", "network.safetensors", task, shrunk)]
    return outcome(), study.networks


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train, then let each model classify one series."""
    task = labelled.uploaded(upload, settings, series=True) if upload else labelled.digits()
    row, key = labelled.question(task, settings.ask), settings.without("ask")
    outcome, networks = yield from _last.through((key, upload), _train(task, settings))
    return labelled.with_answers(outcome, task, networks, row)
