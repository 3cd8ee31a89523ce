"""The lines under a picture: how its run stands, and where its result came from.

`style.css` reads the status's class to show Run or Stop, and to dim a picture that is out of date.
"""

from markupsafe import Markup

from backend.core.contract.results import Progress, Result, Source
from backend.core.runtime.jobs import Job
from components.draw.markup import duration, html, join

WITH_FILE = Markup('<i class="pp-with-file" hidden></i>')
_KINDS = {"real": "real data", "user": "yours"}


def _line(state: str, body: str) -> Markup:
    role = "alert" if state == "error" else "status"
    return html('<div class="pp-status pp-{}" role="{}">{}</div>', state, role, body)


def starting() -> Markup:
    """The status before the first report."""
    return _line("starting", "Starting…")


def running(progress: Progress) -> Markup:
    """The status of a run: its latest report, with a progress bar."""
    value = "" if progress.fraction is None else html(' value="{:.3f}"', progress.fraction)
    bar = html('<progress aria-label="Progress"{}></progress>', value)
    return _line("running", html("{} {}", bar, progress.message))


def waiting(job: Job) -> Markup:
    """The status of a view that waits for Run, with the time and download that it takes."""
    text = f"It takes about {duration(job.needs.seconds)} with these settings"
    if missing := job.missing_models:
        size = sum(model.download_mb for model in missing)
        text += f", after a download of {size:,} MB" if size else ", after a download"
    return _line("waiting", text + ".")


def done(result: Result) -> Markup:
    """The status of a finished result."""
    if result.provenance.recorded:
        return _line("recorded", "Recorded earlier. Move a control or press Run to compute.")
    seconds = result.provenance.seconds
    took = f"{seconds:.1f} s" if seconds >= 1 else f"{max(seconds * 1000, 1):.0f} ms"
    return _line("done", f"Computed on this server in {took}.")


def from_file() -> Markup:
    """The status of a result that the visitor opened from a file."""
    return _line("recorded", "Opened from your file. Move a control or press Run to compute.")


def stopped(reason: str) -> Markup:
    """The status of a run that was ended early."""
    return _line("stopped", reason)


def failed(message: str) -> Markup:
    """The status of a run that failed, with the error's message."""
    return _line("error", message)


def _source(source: Source) -> str:
    details = [_KINDS.get(source.kind, source.kind), source.credit]
    return f"{source.name} ({'; '.join(filter(None, details))})"


def about(result: Result, labels: dict[str, str]) -> Markup:
    """A result's notes and provenance. The settings are hidden until it is pinned."""
    origin = result.provenance
    parts: list[str] = list(result.notes)
    if origin.data:
        parts.append("Data: " + "; ".join(map(_source, origin.data)) + ".")
    if origin.models:
        parts.append("Model: " + ", ".join(model["name"] for model in origin.models) + ".")
    if origin.recorded:
        parts.append(html("<b>Recorded</b> with <code>{}</code>.", origin.recorded))
    settings = " · ".join(
        f"{labels[name]}: {value}"
        for name, value in result.settings.items()
        if name in labels and 0 < len(str(value)) <= 70
    )
    return html(
        '<p class="pp-small">{}</p><p class="pp-small pp-settings">{}</p>',
        join(parts, " "),
        settings,
    )
