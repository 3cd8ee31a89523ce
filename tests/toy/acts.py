import logging
import os
import random
import time
import warnings

import numpy as np
import psutil

from backend.core.contract import stopping
from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress


def run(settings, upload):
    print("libraries print too")
    if settings.act == "hang":
        stopping.check = lambda: None
    yield Progress(message="started", partial=Outcome(metrics={"pid": os.getpid()}, tables={}))
    while settings.act == "loop":
        time.sleep(0.01)
        yield Progress(message="started")
    if settings.act == "hang":
        time.sleep(3600)
    if settings.act == "die":
        os._exit(1)
    if settings.act == "refuse":
        raise InputError("No, thank you.")
    if settings.act == "break":
        print(settings.words)
        warnings.warn(settings.words, stacklevel=1)
        logging.getLogger("library").warning(
            "odd: %s", settings.words, exc_info=KeyError(settings.words)
        )
        raise KeyError(settings.words)
    return Outcome(
        metrics={
            "pid": os.getpid(),
            "clock": time.perf_counter_ns(),
            "nice": int(psutil.Process().nice()),
            "draw": random.random() + np.random.random(),  # noqa: NPY002
            "bytes": len(upload.content) if upload else 0,
        },
        tables={},
    )
