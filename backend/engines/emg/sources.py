"""Where a recording comes from: a user's file, NinaPro, or the simulator."""

from dataclasses import replace

from backend.core.contract.results import Source, Steps
from backend.core.contract.settings import Upload
from backend.core.data import datasets, fetching
from backend.engines.emg import matlab, simulator, table
from backend.engines.emg.recording import EmgRecording
from backend.engines.emg.spec import SHOWN_PERSON, EmgRecordingSettings, EmgZeroShotSettings

CREDIT = "Atzori et al. 2014, reported as CC0"
NINAPRO = Source(name="NinaPro DB1, exercise 1", kind="real", credit=CREDIT)


def read_ninapro(person: int) -> Steps[EmgRecording]:
    """Fetch and read one person's twelve finger movements from NinaPro DB1."""
    file = yield from fetching.obtain(datasets.ninapro(person))
    source = Source(name=f"NinaPro DB1, person {person}", kind="real", credit=CREDIT)
    return replace(matlab.read(Upload(file.name, file.read_bytes())), source=source, notes=[])


def load_recording(settings: EmgZeroShotSettings, upload: Upload | None) -> Steps[EmgRecording]:
    """Read the user's file if there is one, or else the recording that the settings name."""
    if upload is None and settings.recording == "ninapro":
        return (yield from read_ninapro(SHOWN_PERSON))
    if upload is None:
        return simulator.SimulatedForearm(settings.seed).record()
    return uploaded(upload, settings)


def uploaded(upload: Upload, settings: EmgRecordingSettings) -> EmgRecording:
    """Read a user's table of samples, or their MATLAB file."""
    if table.is_sample_table(upload):
        return table.read(upload, settings)
    return matlab.read(upload, settings.rate, settings.signal, settings.rest)
