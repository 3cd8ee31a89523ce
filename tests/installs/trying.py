"""Run by a new environment's Python, with a folder and the command that serves from it."""

import sys
from pathlib import Path

from gradio_client import Client

from benchmarks.server import serving

RUNS = {
    "emg.explore": {},
    "mgt.detect": {},
    "polyshap.explain": {"dataset": "penguins"},
    "diffusion-blend.images": {"images": 1, "steps": 2},
}

if __name__ == "__main__":
    folder, *command = sys.argv[1:]
    with serving(command, cwd=Path(folder)) as server:
        client = Client(server.url, verbose=False, analytics_enabled=False)
        for name, settings in RUNS.items():
            assert client.predict(settings, api_name=f"/{name}")["metrics"]
        client.close()
