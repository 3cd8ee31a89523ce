"""The evaluation protocol: split by repetition first, then cut windows, so that nothing leaks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backend.core.contract.errors import InputError, listing
from backend.engines.emg.recording import RATE, Array, Labels, Mask, Recording, movements

LENGTH, HOP = RATE, RATE // 10  # one second, every tenth of a second
TEST_REPETITIONS = (2, 5, 7)


@dataclass(frozen=True)
class Windows:
    """A recording's windows: where each starts, its gesture, and its part in the protocol."""

    recording: Recording
    starts: Labels
    gesture: Labels
    test: Mask
    unseen: Mask

    @property
    def train(self) -> Mask:
        """Training repetitions of seen gestures: all that any weight or scale may depend on."""
        return ~self.test & ~self.unseen

    @property
    def groups(self) -> dict[str, Mask]:
        """The sets of gestures that are told apart among themselves."""
        parted = {"seen": ~self.unseen, "unseen": self.unseen} if self.unseen.any() else {}
        return parted | {"all": np.ones_like(self.unseen)}

    def cut(self, signal: Array, chosen: Mask | None = None) -> Array:
        """(windows, time, channels)."""
        starts = self.starts if chosen is None else self.starts[chosen]
        return np.asarray(signal[starts[:, None] + np.arange(LENGTH)])


def slide(recording: Recording, unseen: Sequence[int] = ()) -> Windows:
    """Cut windows inside single repetitions. Rest is dropped."""
    spans = movements(recording.gesture, recording.repetition)
    found = [start for span in spans for start in range(span.start, span.stop - LENGTH + 1, HOP)]
    starts = np.array(found, dtype=np.int64)
    gesture = recording.gesture[starts]
    test = np.isin(recording.repetition[starts], TEST_REPETITIONS)
    return Windows(recording, starts, gesture, test, np.isin(gesture, unseen))


def split(recording: Recording, unseen: Sequence[int]) -> Windows:
    """The same, if the recording has the gestures and repetitions that the protocol needs."""
    cut = slide(recording, unseen)
    present = np.unique(cut.gesture).tolist()
    named = [f"{g} ({recording.names[g]})" if recording.names else str(g) for g in present]
    has = f"Those that last a second or more here are: {', '.join(named[:60]) or 'none'}."
    if len(present) < (least := 4 if unseen else 2):
        raise InputError(
            f"The recording has too few gestures: it needs {least}"
            f"{', two to train on and two to hold out' if unseen else ''}. {has}"
        )
    if absent := sorted(set(unseen) - set(present)):
        raise InputError(
            f"Gestures {listing(absent)} cannot be held out. {has} Choose from them in "
            "Gestures to hold out (unseen)."
        )
    if len(present) - len(unseen) < 2:
        raise InputError(f"Leave two or more gestures to train on. {has}")
    for g, name in zip(present, named, strict=True):
        if len(set(cut.test[cut.gesture == g])) < 2:
            raise InputError(
                f"Gesture {name} has too few repetitions of a second or more. It needs one of "
                f"repetitions {listing(TEST_REPETITIONS)} to test on, and one other."
            )
    return cut
