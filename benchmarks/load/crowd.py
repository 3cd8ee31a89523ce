"""Visitors who each make an uncached move every 5 s, while two others keep long runs going."""

import asyncio
import itertools
import random
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from backend.core import catalog
from backend.core.runtime import machine
from benchmarks import moves
from benchmarks.load.visitor import Classroom, Visitor, classroom
from benchmarks.report import report

CLASS, CLASS_SECONDS, TRIAL_SECONDS, PAUSE = 60, 180, 40, 5
LONG = ("diffusion-blend.images", "moe.quality", "npsq.benchmark", "emg.zero-shot")
_seeds = itertools.count(1)


def experiments(name: str) -> list[str]:
    """The experiments of a lane."""
    return [e.name for paper in catalog.papers() for e in paper.experiments if e.lane == name]


def fresh(name: str) -> dict[str, Any]:
    """Settings that no visitor has used."""
    return moves.fresh(catalog.find(name)[1], next(_seeds))


@dataclass
class Tally:
    """By lane, each move's seconds in all and spent waiting; and what went wrong."""

    times: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))
    memory: list[float] = field(default_factory=list)
    errors: int = 0
    mixed_up: int = 0

    async def move(self, visitor: Visitor, name: str, lane: str) -> None:
        """Make one move. Its seed, which the page shows, tells whose result came back."""
        seed = (values := fresh(name))["seed"]
        answer = await visitor.ask(name, values, pressed=lane == "long")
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


async def prepare(room: Classroom, long: bool = True) -> None:
    """Run everything once, as a teacher would beforehand."""
    for name in (*experiments("instant"), *experiments("quick"), *(LONG if long else ())):
        await room.visitor().ask(name, {}, pressed=True)


async def attend(room: Classroom, count: int, seconds: float, long: bool = True) -> Tally:
    """Have visitors make moves, a fifth in the quick lane, and two more in the `long` one."""
    tally, end, rng = Tally(), time.monotonic() + seconds, random.Random(0)

    async def visit(lane: str, names: list[str], due: float) -> None:
        visitor = room.visitor()
        for name in itertools.cycle(names):
            await asyncio.sleep(due - time.monotonic())
            if time.monotonic() >= end:
                return
            await tally.move(visitor, name, lane)
            due += PAUSE

    async def watch() -> None:
        while time.monotonic() < end:
            tally.memory.append(machine.resident_mb([room.server.process.pid]) / 1e3)
            await asyncio.sleep(2)

    lanes = ["quick" if i % 5 == 0 else "instant" for i in range(count)]
    plans = [(lane, rng.sample(experiments(lane), len(experiments(lane)))) for lane in lanes]
    plans += [("long", list(LONG[:2])), ("long", list(LONG[2:]))] if long else []
    visits = (visit(*plan, time.monotonic() + PAUSE * rng.random()) for plan in plans)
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
    report(f"instant lane with {CLASS} visitors, p95", tally.p95("instant"), 1, "s")
    report("memory of all processes, at most", max(tally.memory), 8, "GB")
    peaks = [part.max() for part in np.array_split(tally.memory, CLASS_SECONDS // 60)]
    print("its peak in each minute:", ", ".join(f"{peak:.2f}" for peak in peaks))


async def _measure() -> None:
    async with classroom() as room:
        await prepare(room)
        _report(await attend(room, CLASS, CLASS_SECONDS))
        for count in (CLASS // 2, CLASS * 3 // 2):
            tally = await attend(room, count, TRIAL_SECONDS)
            instant, quick = tally.p95("instant"), tally.p95("quick")
            print(f"{count} visitors: p95 {instant:.2f} s instant, {quick:.2f} s quick", flush=True)


def main() -> None:
    """A class of sixty, and then a smaller one and a larger one."""
    asyncio.run(_measure())
