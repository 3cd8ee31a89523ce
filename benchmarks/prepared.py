"""After `paperplay prepare`, with the Hub switched off: every preset and step, as the page asks."""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence

import httpx

from backend.core import catalog
from backend.core.contract import config
from backend.core.runtime import preparing
from benchmarks.load.visitor import Visitor, page_component
from benchmarks.report import report, timed
from benchmarks.server import Server, serving


async def _measure(server: Server, names: Sequence[str]) -> None:
    async with httpx.AsyncClient(base_url=server.url, timeout=600) as client:
        visitor = Visitor(client, await page_component(client))
        papers = list(map(catalog.paper, names or catalog.PAPERS))
        jobs = [job for paper in papers for job in preparing.preset_jobs(paper)]
        answers = [
            await visitor.ask(job.experiment.name, dict(job.settings), pressed=True)
            for job in jobs
            if job.experiment.cached
        ]
        workers = sum(c.cmdline()[-1] in ("quick", "long") for c in server.process.children())
        report(
            f"of {len(answers)} requests, unanswered",
            sum(a.computing is None for a in answers),
            0,
            "",
        )
        report("model workers that they had to start", workers, 0, "")
        report("the slowest answer", max(answer.seconds for answer in answers), 1, "s")
        fresh = [
            await visitor.ask(e.name, {**e.smoke, "seed": 77}, pressed=True)
            for paper in papers
            for e in paper.experiments
        ]
        report(
            f"of {len(fresh)} experiments run afresh, failed",
            sum(a.computing is None for a in fresh),
            0,
            "",
        )


def main(papers: Sequence[str] = ()) -> None:
    """Measure these tabs, or all, with an empty cache and no folder of real data."""
    with tempfile.TemporaryDirectory() as folder:
        own = {"PAPERPLAY_CACHE_DIR": folder, "PAPERPLAY_DATA_DIR": ""}
        command = [sys.executable, "-m", "components.cli", "prepare", *papers]
        _, seconds = timed(lambda: subprocess.run(command, env=os.environ | own, check=True))
        print(f"paperplay prepare took {seconds / 60:.0f} min")
        offline = own | {"HF_HUB_OFFLINE": "1"}
        with serving([sys.executable, str(config.ROOT / "app.py")], offline) as server:
            asyncio.run(_measure(server, papers))
