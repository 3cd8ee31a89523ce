"""A visitor with no browser, who sends what the page would."""

import re
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from backend.core import catalog


@dataclass(frozen=True)
class Answer:
    """The last frame that the server sent for one request, and how long that took."""

    frame: dict[str, Any]
    seconds: float

    @property
    def computing(self) -> float | None:
        """The seconds that the page reports for the run, or None if it shows no result."""
        found = re.search(
            r"Computed on this server in ([\d.]+) (m?s)", self.frame.get("status", "")
        )
        return found and float(found[1]) / (1000 if found[2] == "ms" else 1)


async def page_component(client: httpx.AsyncClient) -> int:
    """Gradio's number for the component that holds the page."""
    components = (await client.get("/config")).json()["components"]
    return next(int(component["id"]) for component in components if component["type"] == "html")


class Visitor:
    """One open page."""

    def __init__(self, client: httpx.AsyncClient, component: int) -> None:
        self._client, self._component, self._window = client, component, uuid.uuid4().hex

    async def call(self, name: str, **fields: Any) -> dict[str, Any]:
        """Make one of the calls of `components.server.calls`."""
        request = {
            "data": {"name": name, "window": self._window, **fields},
            "component_id": self._component,
            "fn_name": "call",
            "session_hash": self._window,
        }
        response = await self._client.post("/gradio_api/component_server/", json=request)
        return dict(response.raise_for_status().json())

    async def ask(self, name: str, values: Mapping[str, Any], pressed: bool = False) -> Answer:
        """Move the controls or press Run, and wait for the last picture."""
        paper, experiment = catalog.find(name)
        controls = {n: values.get(n, paper.defaults[n]) for n in experiment.settings.controls()}
        began, run = time.perf_counter(), {"experiment": name, "token": uuid.uuid4().hex}
        frame = await self.call("ask", values=controls, pressed=pressed, **run)
        while frame.get("state") == "running":
            frame = await self.call("follow", **run)
        return Answer(frame, time.perf_counter() - began)
