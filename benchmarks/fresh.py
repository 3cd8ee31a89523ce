"""Running a benchmark as a worker would."""

import subprocess
import sys

from backend.core.runtime import worker


def as_long_worker(module: str) -> None:
    """Run a module in a new process with the long lane's threads and allocator."""
    subprocess.run([sys.executable, "-m", module], env=worker.environment("long"), check=True)
