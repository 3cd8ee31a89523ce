"""The lines under a picture: how its run stands, and where its result came from."""

import math

from markupsafe import Markup

from backend.core.contract.numerals import counted, fixed
from backend.core.contract.results import Result, Source
from backend.core.contract.settings import Settings
from backend.core.runtime.jobs import Job
from backend.core.runtime.tickets import Wait
from components.draw.markup import duration, html, join

FROM_FILE = "Opened from your file, and not computed again."
LONGEST_VALUE = 70  # a longer text is left out of a pin's list of settings
_KINDS = {"real": "real data", "user": "yours"}


def estimate(job: Job, seconds: float) -> str:
    """The time and the download that a run will take."""
    return f"A run takes about {duration(seconds)} with these settings{_after_download(job)}."


def sweep_estimate(job: Job, seconds: float, runs: int) -> str:
    """The time and the download that so many runs like this one will take."""
    return (
        f"{counted(runs, 'run')}, in about {duration(seconds * runs)}{_after_download(job)}. The "
        "other settings stay as they are."
    )


def _after_download(job: Job) -> str:
    sizes = [model.download_mb for model in job.missing_models]
    sizes += [math.ceil(data_set.mb) for data_set in job.missing_data]
    if not sizes:
        return ""
    return f", after a download of {sum(sizes):,} MB" if all(sizes) else ", after a download"


def warning(job: Job, seconds: float, gives_way: bool) -> str:
    """What a visitor is told before a run that takes minutes, or fetches data."""
    sentences = [estimate(job, seconds)]
    if gives_way:
        sentences.append(
            "It gives way to shorter runs, so it takes longer on a busy server, and it stops if "
            "you close this page."
        )
    sentences += [f"The server will fetch {data_set}" for data_set in job.missing_data]
    return " ".join(sentences)


def waiting(wait: Wait, seconds: float) -> str:
    """A run's place in the queue, and when it will start and end. It takes `seconds` itself."""
    if wait.shared:
        return (
            "The same run is under way for another visitor, and you will get its result in about "
            f"{duration(wait.seconds)}."
        )
    return (
        f"Waiting: {wait.ahead} ahead of you. Yours starts in about {duration(wait.seconds)}, "
        f"and takes about {duration(seconds)}."
    )


def done(result: Result, where: str = "on this server") -> str:
    """When a finished result was computed, and how long that took."""
    if result.provenance.recorded:
        return "Recorded earlier."
    seconds = result.provenance.seconds
    took = f"{fixed(seconds, 1)} s" if seconds >= 1 else f"{fixed(max(seconds * 1000, 1), 0)} ms"
    return f"Computed {where} in {took}."


def _source(source: Source) -> str:
    details = [_KINDS.get(source.kind, source.kind), source.credit]
    return f"{source.name} ({'; '.join(filter(None, details))})"


def about(result: Result) -> Markup:
    """A result's notes and provenance."""
    origin = result.provenance
    parts: list[str] = list(result.notes)
    if origin.data:
        parts.append("Data: " + "; ".join(map(_source, origin.data)) + ".")
    if origin.models:
        parts.append("Model: " + ", ".join(model["name"] for model in origin.models) + ".")
    if origin.recorded:
        parts.append(html("<b>Recorded</b> with <code>{}</code>.", origin.recorded))
    return html('<p class="pp-small">{}</p>', join(parts, " "))


def settings(result: Result, declared: type[Settings]) -> Markup:
    """A result's settings in their controls' words. They are hidden until it is pinned."""
    has_file = any(source.is_file for source in result.provenance.data)
    idle = [] if has_file else declared.file_only()
    controls = declared.controls()
    written = (
        (controls[name].label, controls[name].written(value))
        for name, value in result.settings.items()
        if name in controls and name not in idle
    )
    listed = (f"{label}: {text}" for label, text in written if 0 < len(text) <= LONGEST_VALUE)
    return html('<p class="pp-small pp-settings">{}</p>', " · ".join(listed))
