"""Prints every target beside its measured figure, and then the misses. Use a quiet machine."""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from backend.core.catalog import PAPERS
from benchmarks import report

GROUPS = {
    "app": "startup opening lanes load limits prepared marking sweeps site",  # docs/speed.md
    "papers": "floors diffusion prompted many_steps polyshap npsq mgt own_class emg new_wearers "
    "cxr_qba moe relift",
}
NAMES = [name for names in GROUPS.values() for name in names.split()]
CHOICES = ", ".join([*GROUPS, *NAMES])

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these of {CHOICES}")
parser.add_argument(
    "--paper", action="append", choices=PAPERS, help="for lanes and prepared: only this tab"
)
args = parser.parse_args()
chosen = [name for asked in args.names or GROUPS for name in GROUPS.get(asked, asked).split()]
if set(chosen) - set(NAMES):
    parser.error(f"choose from {CHOICES}")

failed = []
with tempfile.TemporaryDirectory() as folder:
    (ledger := Path(folder, "ledger")).touch()
    for name in chosen:
        print(f"\n== {name}", flush=True)
        papers = args.paper if name in ("lanes", "prepared") and args.paper else ""
        # A process for each, so that none inherits another's models, and a failure costs only one.
        command = [sys.executable, "-c", f"from benchmarks.{name} import main; main({papers})"]
        run = functools.partial(subprocess.run, env=os.environ | {report.LEDGER: str(ledger)})
        done, seconds = report.timed(run, command)
        print(f"{name} took {seconds / 60:.1f} min.", flush=True)
        if done.returncode:
            failed.append(name)
    print("\n" + report.summary(ledger.read_text("utf-8")))
sys.exit(f"These did not finish: {', '.join(failed)}." if failed else 0)
