"""The six first tabs on a server that is told that it has 8 GB, and Granite where it cannot fit."""

import asyncio

from backend.core import catalog
from backend.core.runtime import machine
from benchmarks.load import crowd
from benchmarks.load.visitor import classroom
from benchmarks.report import report

GRANITE = "moe.quality"


async def _every_view() -> None:
    async with classroom({"MEMORY": "8GB"}) as room:
        papers = map(catalog.paper, catalog.GROUPS[""])
        most, failed = 0.0, []
        for name in (e.name for p in papers for e in p.experiments if e.name != f"{p.id}.claim"):
            run = asyncio.create_task(room.visitor().ask(name, crowd.fresh(name), pressed=True))
            while not (await asyncio.wait([run], timeout=0.2))[0]:
                most = max(most, machine.resident_mb([room.server.process.pid]) / 1e3)
            if run.result().computing is None:
                failed.append(f"{name}: {run.result().frame['status']}")
        report("views of the first six tabs that fail with 8 GB", len(failed), 0, "")
        report("memory of all processes meanwhile, at most", most, 8, "GB")
        print(*failed, sep="\n")


async def _no_room() -> None:
    async with classroom({"MEMORY": "4GB"}) as room:
        answer = await room.visitor().ask(GRANITE, {}, pressed=True)
        print(f"{GRANITE} with 4 GB: {answer.frame['status']}")


def main() -> None:
    """Measure both."""
    asyncio.run(_every_view())
    asyncio.run(_no_room())
