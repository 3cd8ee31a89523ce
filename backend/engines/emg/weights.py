"""The models that ship. Each is for one fold, and none of its weights saw that fold's gestures.

`embridge` and `cpep` learned from ten people's training repetitions. `simulated` and `ninapro`
are the first of those, adapted to the two forearms that the tab shows.
"""

from pathlib import Path

from safetensors.torch import load_file, save_file

from backend.core.models.seeding import seeded
from backend.engines.emg import glove
from backend.engines.emg.features import EMG_FEATURES, POSE_FEATURES
from backend.engines.emg.networks import Bridge, Encoder
from backend.engines.emg.recording import Recording
from backend.engines.emg.spec import ELECTRODES, FOLDS, GESTURES, PAPER


def _path(name: str, unseen: tuple[int, ...]) -> Path:
    return PAPER.assets / f"{name}-fold-{FOLDS.index(unseen)}.safetensors"


def suit(recording: Recording) -> bool:
    """Whether a recording has the electrodes, glove and gesture numbers that they were made for."""
    layout = (recording.emg.shape[1], recording.pose.shape[1]) == (ELECTRODES, glove.SENSORS)
    return layout and not recording.names and set(recording.gesture) - {0} == set(GESTURES)


def load(name: str, unseen: tuple[int, ...]) -> Bridge:
    """A copy of one of them, which the caller may train."""
    with seeded(0):
        emg, pose = Encoder(EMG_FEATURES * ELECTRODES), Encoder(POSE_FEATURES * glove.SENSORS)
        model = Bridge(emg, pose, qformer=name != "cpep")
    model.load_state_dict(load_file(_path(name, unseen)))
    return model


def save(model: Bridge, name: str, unseen: tuple[int, ...], data: str) -> None:
    """Store a model in half precision, with a line on its data."""
    halves = {key: value.half() for key, value in model.state_dict().items()}
    save_file(halves, _path(name, unseen), {"data": data, "unseen": str(unseen)})
