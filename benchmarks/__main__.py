"""Runs the benchmarks named on the command line, or all. Use a quiet machine."""

import argparse
from importlib import import_module

from backend.core.catalog import PAPERS

NAMES: tuple[str, ...] = ("startup", "lanes", "load", "prepared", "limits")
NAMES += ("diffusion", "polyshap", "npsq", "mgt", "emg", "moe")

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=" or ".join(NAMES))
parser.add_argument("--paper", action="append", choices=PAPERS, help="for lanes: only this tab")
args = parser.parse_args()
for name in args.names or NAMES:
    if name not in NAMES:
        parser.error(f"choose from {', '.join(NAMES)}")
    options = {"papers": args.paper} if name == "lanes" and args.paper else {}
    import_module(f"benchmarks.{name}").main(**options)
