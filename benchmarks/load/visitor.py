"""A visitor with no browser, who sends what the page would."""

import re
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from backend.core import catalog


@dataclass(frozen=True)
class Answer:
    """All that the server sent for one request, and how long that took."""

    text: str
    seconds: float

    @property
    def computing(self) -> float | None:
        """The seconds that the page reports for the run, or None if it shows no result."""
        found = re.search(r"Computed on this server in ([\d.]+) (m?s)", self.text)
        return found and float(found[1]) / (1000 if found[2] == "ms" else 1)


def events(config: dict[str, Any]) -> dict[str, tuple[int, int]]:
    """For each experiment, the page's events for a move and for Run."""
    ids = {component["id"]: component["props"].get("elem_id") for component in config["components"]}
    streams = [event for event in config["dependencies"] if event["types"]["generator"]]
    found = {}
    for paper in catalog.papers():
        for experiment in paper.experiments:
            wanted = [f"{paper.id}-{name}" for name in experiment.settings.controls()]
            move, run = (
                e["id"] for e in streams if [n for i in e["inputs"] if (n := ids[i])] == wanted
            )
            found[experiment.name] = (move, run)
    return found


class Visitor:
    """One open page."""

    def __init__(self, client: httpx.AsyncClient, known: Mapping[str, tuple[int, int]]) -> None:
        self._client, self._events, self._session = client, known, uuid.uuid4().hex

    @asynccontextmanager
    async def present(self) -> AsyncIterator[None]:
        """Keep the page open."""
        async with self._client.stream("GET", f"/gradio_api/heartbeat/{self._session}"):
            yield

    async def ask(self, name: str, values: Mapping[str, Any], pressed: bool = False) -> Answer:
        """Move the controls or press Run, and wait for the last picture."""
        paper, experiment = catalog.find(name)
        controls = [values.get(n, paper.defaults[n]) for n in experiment.settings.controls()]
        request = {
            "fn_index": self._events[name][pressed],
            "data": [None, None, *controls, *([None] if experiment.input else [])],
            "session_hash": self._session,
        }
        began, lines = time.perf_counter(), []
        (await self._client.post("/gradio_api/queue/join", json=request)).raise_for_status()
        address = f"/gradio_api/queue/data?session_hash={self._session}"
        async with self._client.stream("GET", address) as stream:
            async for line in stream.aiter_lines():
                lines.append(line)
                if line.startswith('data: {"msg":"process_completed"'):
                    ended = time.perf_counter()
        return Answer("".join(lines), ended - began)
