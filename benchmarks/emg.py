"""EMBridge: recognising one window, and adapting to a recording."""

import numpy as np
import torch

from backend.core.contract.results import finish
from backend.core.runtime import execution
from backend.core.runtime.jobs import Job
from backend.engines.emg import explore, method
from backend.engines.emg.recording import Array
from backend.engines.emg.spec import FOLDS
from benchmarks.report import report, seconds


def main() -> None:
    """On one thread, and on the real recording."""
    torch.set_num_threads(1)
    person = finish(explore.wearer("ninapro", FOLDS[0]))
    labels = torch.from_numpy(person.gallery.gesture)

    def classify(window: Array) -> int:
        return int(method.votes(person.embed(window[None]), person.gallery.points, labels).argmax())

    times = [
        seconds(classify, w) for w in person.cut.cut(person.cut.recording.emg, person.cut.test)
    ]
    report("one window, from envelope to gesture, p95", 1e3 * np.percentile(times, 95), 10, "ms")
    job = Job.create("emg.zero-shot", {"recording": "ninapro"})
    report(
        "adapting to a recording, with every baseline",
        seconds(finish, execution.execute(job)),
        45,
        "s",
    )
