"""Visitors who each make an uncached move every 5 s, while two others keep long runs going."""

import asyncio
import itertools
import random
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np

from backend.core import catalog
from backend.core.contract import config
from benchmarks import moves
from benchmarks.load.visitor import Visitor, page_component
from benchmarks.report import report
from benchmarks.server import Server, memory_gb, serving

CLASS, CLASS_SECONDS, TRIAL_SECONDS, PAUSE = 30, 300, 60, 5
LONG = ("diffusion-blend.images", "moe.quality", "npsq.benchmark", "emg.zero-shot")
_seeds = itertools.count(1)


def _lane(name: str) -> list[str]:
    return [e.name for paper in catalog.papers() for e in paper.experiments if e.lane == name]


def _fresh(name: str, seed: int) -> dict[str, Any]:
    return moves.fresh(catalog.find(name)[1], seed)


@dataclass
class Tally:
    """By lane, each move's seconds in all and spent waiting; and what went wrong."""

    times: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))
    memory: list[float] = field(default_factory=list)
    errors: int = 0
    mixed_up: int = 0

    async def move(self, visitor: Visitor, name: str, lane: str) -> None:
        """Make one move. Its seed, which the page shows, tells whose result came back."""
        seed = next(_seeds)
        answer = await visitor.ask(name, _fresh(name, seed), pressed=lane == "long")
        if answer.computing is None:
            self.errors += 1
            return
        picture = answer.frame["picture"]
        memos = {int(memo) for memo in re.findall(r"Memo (\d+)", str(picture))}
        self.mixed_up += {picture["settings"]["seed"], *memos} != {seed}
        self.times[lane].append((answer.seconds, max(answer.seconds - answer.computing, 0)))

    def p95(self, lane: str) -> float:
        """Seconds from a move to its last picture."""
        return float(np.percentile([total for total, _ in self.times[lane]], 95))


async def _crowd(server: Server, new: Callable[[], Visitor], count: int, seconds: float) -> Tally:
    tally, end, rng = Tally(), time.monotonic() + seconds, random.Random(0)

    async def attend(lane: str, names: list[str], due: float) -> None:
        visitor = new()
        for name in itertools.cycle(names):
            await asyncio.sleep(due - time.monotonic())
            if time.monotonic() >= end:
                return
            await tally.move(visitor, name, lane)
            due += PAUSE

    async def watch() -> None:
        while time.monotonic() < end:
            tally.memory.append(memory_gb(server.process))
            await asyncio.sleep(2)

    lanes = ["quick" if i % 5 == 0 else "instant" for i in range(count)]
    plans = [(lane, rng.sample(_lane(lane), len(_lane(lane)))) for lane in lanes]
    plans += [("long", list(LONG[:2])), ("long", list(LONG[2:]))]
    visits = (attend(*plan, time.monotonic() + PAUSE * rng.random()) for plan in plans)
    await asyncio.gather(watch(), *visits)
    return tally


def _report(tally: Tally) -> None:
    for lane, times in sorted(tally.times.items()):
        median, p95 = np.percentile([wait for _, wait in times], [50, 95])
        print(
            f"{lane}: {len(times)} moves, p95 {tally.p95(lane):.2f} s; waiting and drawing took "
            f"{median:.2f} s at the median and {p95:.2f} s at p95"
        )
    report("errors", tally.errors, 0, "")
    report("answers with another visitor's seed or text", tally.mixed_up, 0, "")
    report("instant lane, p95", tally.p95("instant"), 1, "s")
    report("memory of all processes, at most", max(tally.memory), 8, "GB")
    peaks = [part.max() for part in np.array_split(tally.memory, 5)]
    print("its peak in each minute:", ", ".join(f"{peak:.2f}" for peak in peaks))


async def _stopping(client: httpx.AsyncClient, new: Callable[[], Visitor]) -> None:
    """From Stop, three seconds into a long run, until its worker is free."""
    waits = {}
    for name in _lane("long"):
        visitor = new()
        run = asyncio.create_task(visitor.ask(name, _fresh(name, next(_seeds)), pressed=True))
        await asyncio.sleep(3)
        began = time.perf_counter()
        await visitor.call("stop", experiment=name)
        await run
        while (await client.get("/health")).json()["lanes"]["long"]["running"]:
            await asyncio.sleep(0.02)
        waits[name] = time.perf_counter() - began
    slowest = max(waits, key=lambda name: waits[name])
    report(f"Stop frees its worker, worst: {slowest}", waits[slowest], 2, "s")


async def _measure(server: Server) -> None:
    unbounded = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    async with httpx.AsyncClient(base_url=server.url, timeout=600, limits=unbounded) as client:
        component = await page_component(client)

        def new() -> Visitor:
            return Visitor(client, component)

        for name in (*_lane("instant"), *_lane("quick"), *LONG):  # as a teacher would, beforehand
            await new().ask(name, {}, pressed=True)
        _report(await _crowd(server, new, CLASS, CLASS_SECONDS))
        for count in itertools.count(CLASS + 10, 10):
            tally = await _crowd(server, new, count, TRIAL_SECONDS)
            instant, quick = tally.p95("instant"), tally.p95("quick")
            print(f"{count} visitors: p95 {instant:.2f} s instant, {quick:.2f} s quick", flush=True)
            if tally.errors or instant > 1 or quick > PAUSE:
                break
        await _stopping(client, new)


def main() -> None:
    """Run the whole load test, which takes about a quarter of an hour."""
    with serving([sys.executable, str(config.ROOT / "app.py")]) as server:
        asyncio.run(_measure(server))
