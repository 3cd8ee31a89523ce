"""Experiments described from their declarations, for the command line, the API and the docs.

`python -m components.reference` rewrites `docs/experiments.md`.
"""

import json
from typing import Any

from backend.core import catalog, config
from backend.core.contract import Experiment
from backend.core.settings import Choice, Control, Number

PAGE = config.ROOT / "docs" / "experiments.md"


def _setting(control: Control, default: Any) -> dict[str, Any]:
    described = {"default": default, "help": f"{control.label}. {control.help}"}
    if isinstance(control, Number):
        described |= {"minimum": control.low, "maximum": control.high}
    if isinstance(control, Choice):
        described["choices"] = list(control.options)
    return described


def describe(experiment: Experiment) -> dict[str, Any]:
    """An experiment as `paperplay list --json` gives it."""
    fields = experiment.settings.model_fields
    return {
        "experiment": experiment.name,
        "summary": experiment.summary,
        "input": experiment.input and experiment.input.help,
        "settings": {
            name: _setting(control, fields[name].default)
            for name, control in experiment.settings.controls().items()
        },
    }


def sentence(experiment: Experiment) -> str:
    """An experiment and its settings in one paragraph."""
    settings = "; ".join(f"{n}: {c.allowed()}" for n, c in experiment.settings.controls().items())
    file = f" Input: {experiment.input.help}" if experiment.input else ""
    return f"{experiment.summary} Settings: {settings}.{file}"


def markdown() -> str:
    """The reference page of all experiments."""
    lines = [
        "# Experiments and their settings",
        "",
        "Written by `python -m components.reference`. The same names serve links, the command",
        "line, HTTP and Python: see [the API](api.md).",
    ]
    for experiment in (e for paper in catalog.papers() for e in paper.experiments):
        file = f" Input file: {experiment.input.help}" if experiment.input else ""
        lines += ["", f"## `{experiment.name}`", "", experiment.summary + file, ""]
        lines += ["| Setting | Default | Allowed | Meaning |", "|---|---|---|---|"]
        for name, control in experiment.settings.controls().items():
            default = json.dumps(experiment.settings.model_fields[name].default)
            shown = "an example" if len(default) > 45 else f"`{default}`"
            meaning = f"{control.label}. {control.help}"
            lines.append(f"| `{name}` | {shown} | {control.allowed()} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(markdown(), encoding="utf-8")
