"""The subcommands of `paperplay`, with their arguments."""

import argparse
import csv
import gc
import io
import json
import sys
import time
from base64 import b64decode
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TypeVar

from backend.core import catalog, recorded
from backend.core.contract import config
from backend.core.contract.errors import InputError, PaperplayError, quote
from backend.core.contract.findings import Finding
from backend.core.contract.numerals import counted
from backend.core.contract.results import Claim, Progress, Result, Steps, finish
from backend.core.data import datasets, fetching, manifest
from backend.core.runtime import distributing, execution, lessons, marking, preparing, sweeping
from backend.core.runtime.jobs import Job
from components import reference
from components.cli import space
from components.export import scoreboard
from components.export.spreadsheet import to_csv

T = TypeVar("T")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("paperplay", description="ICLR 2026 papers, running live.")
    parser.add_argument("--version", action="version", version=config.VERSION)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="serve the dashboard")
    serve.add_argument("--host", help="address to listen on (default: this machine only)")
    serve.add_argument("--port", type=int, help="default: 7860, or the next free one")
    serve.set_defaults(command=_serve)

    listing = commands.add_parser("list", help="list the experiments")
    listing.add_argument("--json", action="store_true", help="as JSON, with their settings")
    listing.set_defaults(command=_list)

    run = commands.add_parser("run", help="run one experiment")
    sweep = commands.add_parser("sweep", help="run one experiment over a grid and seeds")
    for one in (run, sweep):
        one.add_argument("experiment", metavar="EXPERIMENT")
        one.add_argument("--input", metavar="FILE", help="your own data")
        one.add_argument(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="a setting"
        )
    run.add_argument("--json", action="store_true", help="print the whole result as JSON")
    run.add_argument("--out", type=Path, metavar="DIR", help="write JSON and CSV files there")
    run.set_defaults(command=_run)

    sweep.add_argument(
        "--grid", action="extend", nargs="+", default=[], metavar="NAME=A,B", help="values to try"
    )
    sweep.add_argument("--seeds", type=int, default=1, metavar="N", help="for each (default: 1)")
    sweep.add_argument("--json", action="store_true", help="print the rows as JSON")
    sweep.add_argument("--out", type=Path, metavar="DIR", help="keep each run there, and resume")
    sweep.set_defaults(command=_sweep)

    prepare = commands.add_parser("prepare", help="fetch models and cache lessons, to work offline")
    prepare.add_argument("papers", nargs="*", metavar="PAPER", help="default: all")
    prepare.set_defaults(command=_prepare)

    site = commands.add_parser("site", help="write the static edition, which needs no server")
    site.add_argument("folder", type=Path, metavar="DIR")
    site.add_argument("papers", nargs="*", metavar="PAPER", help="default: all")
    site.set_defaults(command=_site)

    for one in (serve, prepare, site):
        one.add_argument(
            "--lesson", action="append", default=[], metavar="FILE", help="a lesson of your own"
        )

    check = commands.add_parser("check", help="mark what students handed in for a lesson")
    check.add_argument("folder", type=Path, metavar="FOLDER")
    check.add_argument("--lesson", required=True, metavar="FILE", help="the teacher's copy")
    check.add_argument("--out", type=Path, metavar="CSV", help="default: print the marks")
    check.set_defaults(command=_check)

    data = commands.add_parser("data", help="fetch the real data sets of the full claim checks")
    data.add_argument("papers", nargs="*", metavar="PAPER", help="default: all")
    data.add_argument("--list", action="store_true", help="only show their sizes and licences")
    data.set_defaults(command=_data)

    claims = commands.add_parser("claims", help="write the scoreboard of full-size claim checks")
    claims.add_argument("papers", nargs="*", metavar="PAPER", help="default: all")
    claims.add_argument("--rerun", action="store_true", help="also those that have a record")
    claims.add_argument("--json", action="store_true", help="print it as JSON")
    claims.set_defaults(command=_claims)
    for one in (sweep, claims):
        one.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    hosting = commands.add_parser("space", help="write the folder for a Hugging Face Space")
    hosting.add_argument("folder", type=Path, metavar="DIR")
    hosting.set_defaults(command=_space)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 2 for bad input, and 1 for a missing model or data set."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every console has γ
    args, later = _parser().parse_known_args(arguments)
    if "papers" in args and not any(word.startswith("-") for word in later):
        args.papers += later  # before Python 3.12, argparse leaves those that follow a flag
    elif later:
        _parser().error(f"unrecognized arguments: {' '.join(later)}")
    try:
        args.command(args)
    except PaperplayError as error:
        print(f"paperplay: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    return 0


def _serve(args: argparse.Namespace) -> None:
    if args.port is not None and not 1 <= args.port <= 65535:
        raise InputError(f"--port must be from 1 to 65535, not {args.port}.")
    gc.disable()  # importing makes no garbage; it is switched on again once the page is built
    try:
        from components.server import (
            serving,  # Gradio takes seconds, and only this command needs it
        )

        serving.serve(args.host, args.port, args.lesson)
    finally:
        gc.enable()


def _list(args: argparse.Namespace) -> None:
    experiments = [e for paper in catalog.papers() for e in paper.experiments]
    if args.json:
        print(json.dumps([reference.describe(e) for e in experiments], indent=2))
        return
    width = max(len(experiment.name) for experiment in experiments)
    for experiment in experiments:
        print(f"{experiment.name:{width}}  {experiment.summary}")


def _assignments(flag: str, texts: Sequence[str], form: str = "NAME=VALUE") -> dict[str, str]:
    if bad := [text for text in texts if "=" not in text]:
        raise InputError(f"{flag} takes {form}, not {quote(bad[0])}.")
    return dict(text.split("=", 1) for text in texts)


def _run(args: argparse.Namespace) -> None:
    job = Job.create(args.experiment, _assignments("--set", args.set), args.input)
    if args.out:
        _write(args.out, {})  # a folder that cannot be made should not cost a whole run
    result = _watch(execution.run(job))
    print(result.to_json() if args.json else _summary(result))
    if args.out:
        name = result.experiment
        tables = {f"{name}-{key}.csv": to_csv(rows) for key, rows in result.tables.items()}
        trained = {row["name"]: b64decode(row["base64"]) for row in result.tables.get("files", [])}
        _write(args.out, {f"{name}.json": result.to_json(), **tables, **trained})


def _sweep(args: argparse.Namespace) -> None:
    """Print every row. The status is 1 if any run failed."""
    listed = _assignments("--grid", args.grid, "NAME=A,B")
    if len(listed) < len(args.grid):
        raise InputError("--grid names a setting twice. Give all of its values as NAME=A,B.")
    grid = {name: next(csv.reader([text], skipinitialspace=True)) for name, text in listed.items()}
    settings = _assignments("--set", args.set)
    sweep = sweeping.Sweep.plan(args.experiment, grid, args.seeds, args.input, settings)
    if runs := args.out and args.out / "runs":
        _write(runs, {})
    with distributing.cluster(args.scheduler) as executor, redirect_stdout(sys.stderr):
        rows = sweep.rows(executor, runs)
    table = to_csv(rows)
    print(json.dumps(rows, indent=2) if args.json else table.replace("\r\n", "\n").rstrip())
    if args.out:
        _write(args.out, {f"{sweep.experiment}-sweep.csv": table})
    if failed := [row[sweeping.FAILURE] for row in rows if row.get(sweeping.FAILURE)]:
        raise PaperplayError(f"{len(failed)} of {len(rows)} runs failed. The first: {failed[0]}")


def _write(folder: Path, files: Mapping[str, str | bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(f"--out cannot write to {quote(folder)}: {error.strerror}.") from None


def _prepare(args: argparse.Namespace) -> None:
    """Prepare each paper and lesson. One failure does not stop the others."""
    failed, everything = [], not (args.papers or args.lesson)
    taught = {
        name: lessons.named(name) for name in (lessons.SHIPPED if everything else args.lesson)
    }
    for paper in [catalog.paper(name) for name in (catalog.PAPERS if everything else args.papers)]:
        try:
            print(f"{paper.id}: ready, with {_watch(preparing.prepare(paper))} results cached")
            for failure in _watch(preparing.fetch_automatic_data(paper)):
                print(f"{paper.id}: {failure}", file=sys.stderr)
        except PaperplayError as error:
            print(f"{paper.id}: {error}", file=sys.stderr)
            failed.append(paper.id)
    for name, lesson in taught.items():
        lessons.publish(lesson)
        try:
            print(f"{name}: ready, with {_watch(preparing.prepare_lesson(lesson))} results cached")
        except PaperplayError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
    if failed:
        raise PaperplayError(f"Not ready: {', '.join(failed)}.")


def _check(args: argparse.Namespace) -> None:
    lesson = lessons.named(args.lesson)
    if lesson == lesson.without_key() and any(s.kind in ("choice", "number") for s in lesson.steps):
        print("This lesson has no key, so nothing is marked. Is it the students'?", file=sys.stderr)
    files = marking.files_in(args.folder, [Path(args.lesson), *filter(None, [args.out])])
    if args.out:
        is_lesson = args.out.resolve() == Path(args.lesson).resolve()
        if args.out.exists() and (is_lesson or args.out.suffix.lower() in (".toml", ".json")):
            raise InputError(
                f"The marks would overwrite {quote(args.out.name)}, which may be a lesson or a "
                "hand-in. Give --out a name such as marks.csv."
            )
        _write(args.out.parent, {})
    with redirect_stdout(sys.stderr):
        rows = marking.mark(lesson, args.folder, files)
    if args.out:  # the mark tells Excel that it is UTF-8
        _write(args.out.parent, {args.out.name: ("\ufeff" + to_csv(rows)).encode(errors="replace")})
    else:
        print(to_csv(rows).replace("\r\n", "\n").rstrip())
    marked, flagged = (sum(bool(row[column]) for row in rows) for column in ("name", "flags"))
    print(
        f"{marked} of {counted(len(rows), 'file')} marked, and {flagged} flagged.", file=sys.stderr
    )


def _data(args: argparse.Namespace) -> None:
    """Show the papers' data sets, and then fetch them. One failure does not stop the others."""
    wanted = manifest.of_papers([catalog.paper(name).id for name in args.papers or catalog.PAPERS])
    if not wanted:
        print(f"No data set is needed by {', '.join(args.papers)}.")
        return
    folder, failed = datasets.folders()[0], []
    print(*wanted, f"The data folder is {folder}.", sep="\n", flush=True)
    if args.list:
        return
    for data_set in wanted:
        try:
            left = _watch(fetching.install(data_set, folder))
        except PaperplayError as error:
            print(error, file=sys.stderr)
            failed.append(data_set.name)
            continue
        differing = (
            f"not the pinned version, but left as it is. To fetch that, delete {', '.join(left)}."
        )
        print(f"{data_set.name}: {differing if left else 'ready'}", flush=True)
    if failed:
        raise PaperplayError(f"Not fetched: {', '.join(failed)}.")


def _claims(args: argparse.Namespace) -> None:
    """Record missing claim checks and print the scoreboard. A failed run keeps its old record."""
    papers, failed = [catalog.paper(name) for name in args.papers or catalog.PAPERS], []
    jobs = {}
    with distributing.cluster(args.scheduler) as executor:
        for paper in papers:
            shipped = recorded.read(paper, f"{paper.id}.claim")
            if shipped and not args.rerun:
                continue
            _, *changed = ((shipped and shipped.provenance.recorded) or "").split(" --set ")
            request = f"{paper.id}.claim", changed or ["size=full"]
            print(f"{paper.id}: running the full-size check", file=sys.stderr)
            try:
                if executor:
                    jobs[paper.id] = recorded.job_to_record(*request)
                else:  # here its progress can be shown
                    _watch(recorded.record(*request))
            except PaperplayError as error:
                print(f"{paper.id}: {error}", file=sys.stderr)
                failed.append(paper.id)
        for name, answer in distributing.each(recorded.compute, jobs, executor):
            if isinstance(answer, Exception):
                print(f"{name}: {distributing.message(answer)}", file=sys.stderr)
                failed.append(name)
            else:
                recorded.store(jobs[name], answer)
                print(f"{name}: recorded", file=sys.stderr)
    board = scoreboard.rows(papers)
    print(json.dumps(board, indent=2) if args.json else scoreboard.markdown(board))
    if failed:
        raise PaperplayError(f"Not rerun: {', '.join(failed)}.")


def _space(args: argparse.Namespace) -> None:
    space.write(args.folder)
    print(f"Written. Upload it with: hf upload YOU/paperplay {args.folder} . --repo-type space")


def _site(args: argparse.Namespace) -> None:
    from components.site import building  # it draws, and so imports what no other command needs

    size = _watch(building.write(args.folder, args.papers, args.lesson))
    print(f"Written: {size / 1e6:.0f} MB. To try it: python -m http.server -d {args.folder}")


def _watch(steps: Steps[T]) -> T:
    """Run to the end, with a line of progress on stderr at most every two seconds."""
    last = time.monotonic()

    def show(progress: Progress) -> None:
        nonlocal last
        if time.monotonic() - last >= 2:
            last = time.monotonic()
            share = "" if progress.fraction is None else f" ({progress.fraction:.0%})"
            print(progress.message + share, file=sys.stderr)

    with redirect_stdout(sys.stderr):  # stdout is for the result, whatever a library prints
        return finish(steps, show)


def _effect(tested: Finding | Claim) -> str:
    if tested.effect is None:
        return ""
    ends = "" if tested.low is None else f" ({tested.low:.3g} to {tested.high:.3g})"
    return f"Effect {tested.effect:.3g}{ends}, n = {tested.n}."


def _summary(result: Result) -> str:
    lines = [f"{result.experiment} ({result.provenance.seconds:.1f} s)"]
    for name, value in result.metrics.items():
        lines.append(f"  {name}: {'none' if value is None else format(value, '.6g')}")
    for finding in result.claims:
        lines += [f"Finding: {finding.statement}", f"  {finding.outcome}. {_effect(finding)}"]
        if finding.effect is not None:
            lines.append(f"  It is judged against “{finding.baseline}”.")
        lines += [
            f"  The {row['control']} control did not pass: {row['compares']}."
            for row in result.tables.get("controls", [])
            if row["finding"] == finding.id and not row["passed"]
        ]
        needed = result.tables.get("needed", [])
        lines += [f"  {row['sentence']}" for row in needed if row["finding"] == finding.id]
    if result.claim and not result.claims:
        reason = "no outcome, since this check has no controls"
        lines += [f"Claim: {result.claim.statement}", f"  {reason}. {_effect(result.claim)}"]
    sources = [f"Data: {source.name} ({source.kind})" for source in result.provenance.data]
    tables = ", ".join(f"{n} ({counted(len(rows), 'row')})" for n, rows in result.tables.items())
    return "\n".join([*lines, *result.notes, *sources, f"Tables, with --json or --out: {tables}"])
