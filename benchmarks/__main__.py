"""Prints every target beside its measured figure, and then the misses. Use a quiet machine."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from backend.core.catalog import PAPERS
from benchmarks import report

NAMES: tuple[str, ...] = ("floors", "startup", "opening", "lanes", "load", "limits")
NAMES += (
    "diffusion",
    "prompted",
    "many_steps",
    "polyshap",
    "npsq",
    "mgt",
    "own_class",
    "emg",
    "new_wearers",
    "cxr_qba",
    "moe",
    "relift",
    "prepared",
    "sweeps",
    "marking",
    "site",
)

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these of {', '.join(NAMES)}")
parser.add_argument("--paper", action="append", choices=PAPERS, help="for lanes: only this tab")
args = parser.parse_args()
if set(args.names) - set(NAMES):
    parser.error(f"choose from {', '.join(NAMES)}")

failed = []
with tempfile.TemporaryDirectory() as folder:
    (ledger := Path(folder, "ledger")).touch()
    for name in args.names or NAMES:
        print(f"\n== {name}", flush=True)
        papers = args.paper if name == "lanes" and args.paper else ""
        # A process for each, so that none inherits another's models, and a failure costs only one.
        command = [sys.executable, "-c", f"from benchmarks.{name} import main; main({papers})"]
        if subprocess.run(command, env=os.environ | {report.LEDGER: str(ledger)}).returncode:
            failed.append(name)
    print("\n" + report.summary(ledger.read_text("utf-8")))
sys.exit(f"These did not finish: {', '.join(failed)}." if failed else 0)
