"""Writes a site: the page, each tab with its prepared results, the lessons, and the Python."""

import gzip
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from markupsafe import Markup

from backend.core import catalog, recorded
from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.contract.lesson import Lesson
from backend.core.contract.results import Result, Steps
from backend.core.models import hub
from backend.core.runtime import batches, jobs
from backend.core.runtime.jobs import Job
from backend.core.runtime.lessons import publish
from components.draw.markup import html, join
from components.export import documents, folders, links
from components.page import articles, frame, home, lessons, manifest, pictures, placement, resources
from components.page.layout import TabLayout
from components.site import bundles, prepared, runtime
from components.site.bundles import PLOTLY, Published
from components.site.prepared import PreparedRun
from components.site.runtime import PinnedPackage
from components.tabs import tab_of

_BODY = """<main data-version="{version}"><p id="pp-unserved">Loading… This page needs JavaScript, \
and a web server: it does not run from a file.</p>{frame}</main>
<footer class="pp-small">The static edition of Paperplay {release}. The full app runs the models \
themselves, on your own data too: install it, and run <code>paperplay serve</code>.</footer>
<script type="module" src="{main}"></script>"""
_FONT = (
    '<style>@font-face {{ font-family: "IBM Plex Sans"; font-weight: {1}; font-display: swap; '
    'src: url("{0}{1}.woff2"); }}</style>'
)
_README = f"""---
title: Paperplay
emoji: 🔬
colorFrom: blue
colorTo: indigo
sdk: static
license: mit
short_description: ICLR 2026 papers to play with, in your browser
---

# Paperplay

`paperplay site` of Paperplay {config.VERSION} wrote this folder, which any static host can serve.
Other projects' files are under `vendor` and in the archives under `python`, with their own
licences. Pyodide is under the Mozilla Public License 2.0, and its source is at
https://github.com/pyodide/pyodide.
"""


def _packed(content: Any) -> bytes:
    """Compress JSON here, since a plain host does not."""
    text = content if isinstance(content, str) else json.dumps(content)
    return gzip.compress(text.encode(), mtime=0)


def _computed(runs: Sequence[PreparedRun]) -> Steps[dict[Job, Result]]:
    jobs.published.update(v for run in runs for v in run.values.values() if isinstance(v, str))
    unrecorded = (run.job for run in runs if not recorded.matching(run.job))
    for model in dict.fromkeys(model for job in unrecorded for model in job.needs.models):
        yield from hub.fetch(model)
    found = batches.results((run.job for run in runs), "Preparing")
    for run in runs:
        if isinstance(fault := found[run.job], str) and not run.optional:
            raise UnavailableError(f"{run.job.experiment.name} could not be prepared. {fault}")
    return {j: recorded.stamped(j, one) for j, one in found.items() if isinstance(one, Result)}


def _tab(
    paper: str,
    runs: Mapping[str, Sequence[PreparedRun]],
    results: Mapping[Job, Result],
    papers: Sequence[str],
) -> Published:
    described = manifest.describe(paper)
    if described["tour"]:
        described["tour"] = lessons.within(described["tour"], papers)
    for placed, view in zip(placement.views(paper), described["views"], strict=True):
        view |= {"isLive": placed.experiment.lane == "instant", "prepared": []}
        for run in (run for run in runs[placed.experiment.name] if run.job in results):
            result = results[run.job]
            picture = _packed(asdict(pictures.draw(placed.view, result)))
            whole = _packed(result.to_json())
            name = bundles.digest(picture + whole)
            yield from ((f"pictures/{name}.dat", picture), (f"results/{name}.dat", whole))
            values = {n: v for n, v in run.values.items() if v != described["opening"][n]}
            file = {"file": run.file} if run.file else {}
            view["prepared"].append({"name": name, "values": values, **file})
    page = TabLayout(paper, served=False).write()
    yield f"tabs/{paper}.dat", _packed({"html": page, "manifest": described})
    yield f"articles/{paper}.dat", _packed(articles.write(catalog.paper(paper)))


def _page(packages: Mapping[str, PinnedPackage], papers: Sequence[str], version: str) -> Published:
    scripts = resources.scripts("site")
    yield from scripts.items()
    yield resources.moving_picture()
    modules = (address for address in scripts if not address.endswith("/worker.js"))
    head = resources.preloads(modules, bundles.folder_of(packages[PLOTLY]) + PLOTLY)
    head += join(html(_FONT, bundles.folder_of(packages["font"]), weight) for weight in (400, 700))
    head += Markup('<link rel="icon" href="icon.svg">')
    main = next(address for address in scripts if address.endswith("site/main.js"))
    body = html(
        _BODY, version=version, frame=frame.write(papers), main=main, release=config.VERSION
    )
    styles = [*resources.styles(), documents.STATIC / "site" / "site.css"]
    page = documents.write("Paperplay", resources.OWN_PICTURES, styles, body, head)
    yield "index.html", page.encode()
    yield "icon.svg", (documents.STATIC / "icon.svg").read_bytes()
    yield from {"README.md": _README.encode(), "LICENSE": folders.licence().encode()}.items()
    yield ".nojekyll", b""  # GitHub Pages then publishes the files as they are


def _contents(
    papers: Sequence[str],
    served: Mapping[str, Lesson],
    runs: Mapping[str, Sequence[PreparedRun]],
    results: Mapping[Job, Result],
) -> Published:
    for paper in papers:
        yield from _tab(paper, runs, results, papers)
    for address, lesson in served.items():
        played = lessons.within(lessons.played(lesson), papers)
        yield f"lessons/{address}.dat", _packed({"lesson": played})
    tabs = [tab_of(paper) for paper in papers]
    yield f"tabs/{links.HOME}.dat", _packed({"html": home.content(tabs, served, is_static=True)})


def write(folder: Path, wanted: Sequence[str] = (), taught: Sequence[str] = ()) -> Steps[int]:
    """Write the site of some papers, or of all, with some lessons' files. Returns its bytes.

    A paper that one of those lessons uses is always included.
    """
    every = lessons.by_address(taught)
    own = list(every.values())[: len(set(taught))]
    chosen = {catalog.paper(name).id for name in wanted or catalog.PAPERS}
    chosen |= {step.paper for lesson in own for step in lesson.steps}
    papers = [name for name in catalog.PAPERS if name in chosen]
    served = {a: one for a, one in every.items() if all(s.paper in chosen for s in one.steps)}
    for lesson in served.values():
        publish(lesson)
    views = (placed for paper in papers for placed in placement.views(paper))
    runs = {p.experiment.name: prepared.runs(p, list(served.values())) for p in views}
    folders.require_empty(folder)
    packages = yield from runtime.fetch()
    results = yield from _computed([run for some in runs.values() for run in some])
    version, size = hashlib.sha256(), 0
    for files in (_contents(papers, served, runs, results), bundles.published(packages, papers)):
        for address, content in files:
            version.update(content)
            size += folders.put(folder, address, content)
    page = _page(packages, papers, version.hexdigest()[:12])
    return size + sum(folders.put(folder, *file) for file in page)
