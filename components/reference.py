"""Experiments described from their declarations, for the command line, the API and the docs.

`python -m components.reference` rewrites `docs/experiments.md`, and the findings in the README.
"""

import json
import os
import re
from typing import Any

from backend.core import catalog, recorded
from backend.core.contract import config
from backend.core.contract.paper import Experiment, Paper
from backend.core.contract.settings import Choice, Control, Number, Settings

PAGE = config.ROOT / "docs" / "experiments.md"
README = config.ROOT / "README.md"
_PAPER_ROW = r"\| \[.+\]\(docs/papers/(.+)\.md\) \| (.+?) \|.*\n"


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


def _short(experiment: Experiment) -> str:
    return experiment.name.partition(".")[2]


def _row(name: str, control: Control, default: Any) -> str:
    shown = "an example" if len(text := json.dumps(default)) > 45 else f"`{text}`"
    return f"| `{name}` | {shown} | {control.allowed()} | {control.label}. {control.help} |"


def _section(paper: Paper) -> list[str]:
    lines = ["", f"## {paper.short}", ""]
    for experiment in paper.experiments:
        file = f" Input file: {experiment.input.help}" if experiment.input else ""
        lines.append(f"- **`{experiment.name}`**: {experiment.summary}{file}")
    lines += ["", "| Setting | Default | Allowed | Meaning | Of |", "|---|---|---|---|---|"]
    for name, control in paper.controls.items():
        takers = [_short(e) for e in paper.experiments if name in e.settings.model_fields]
        if name != "seed":
            lines.append(f"{_row(name, control, paper.defaults[name])} {', '.join(takers)} |")
    return lines


def markdown() -> str:
    """The reference page of all experiments."""
    lines = [
        "# Experiments and their settings",
        "",
        "Written by `python -m components.reference`. The same names serve links, the command",
        "line, HTTP and Python: see [the API](api.md). Every experiment also takes `seed`,",
        f"{Settings.controls()['seed'].allowed()}; its default is 0.",
    ]
    return "\n".join([*lines, *(line for p in catalog.papers() for line in _section(p))]) + "\n"


def _headline(paper: Paper) -> str:
    """The README's cells for a paper's first finding, and for its outcome with its effect."""
    result = recorded.read(paper, f"{paper.id}.claim")
    if not (result and result.claims):
        return f"{paper.claim.statement} | not recorded"
    tested = result.claims[0]
    outcome = f"**{tested.outcome}**"
    if tested.effect is None:
        return f"{tested.statement} | {outcome}"
    interval = "" if tested.low is None else f" ({tested.low:+.2g} to {tested.high:+.2g})"
    return f"{tested.statement} | {outcome}: {tested.effect:+.2g}{interval}"


def with_findings(readme: str) -> str:
    """Rewrite the README's table of papers from the records, keeping each row's description."""
    described = dict(re.findall(_PAPER_ROW, readme))
    rows = "".join(
        f"| [{paper.short}](docs/papers/{paper.id}.md) "
        f"| {described.get(paper.id, paper.question)} | {_headline(paper)} |\n"
        for paper in catalog.papers()
    )
    return re.sub(f"(?:{_PAPER_ROW})+", lambda table: rows, readme, count=1)


if __name__ == "__main__":
    for variable in [name for name in os.environ if name.startswith("PAPERPLAY_")]:
        del os.environ[variable]  # the page gives the defaults, whatever is set here
    PAGE.write_text(markdown(), encoding="utf-8")
    README.write_text(with_findings(README.read_text("utf-8")), encoding="utf-8")
