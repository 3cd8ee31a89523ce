"""Links of the form `?tab=<paper>&<setting>=<value>`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from backend.core import catalog
from backend.core.contract import Paper
from backend.core.errors import InputError, quote
from backend.core.settings import Text

HOME = "home"


@dataclass(frozen=True)
class Link:
    """The tab that a link opens, the values that it sets, and what in it could not be used."""

    tab: str
    values: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def write(paper: Paper, values: Mapping[str, Any], with_typed: bool = False) -> str:
    """The query that restores these values.

    Defaults are spelled out, so that a link outlives a change of them; default texts are too long.
    """
    defaults, controls = paper.defaults, paper.controls
    hidden = [] if with_typed else paper.typed(values)
    pairs = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in values.items()
        if name not in hidden
        and value is not None
        and not (isinstance(controls[name], Text) and value == defaults[name])
    }
    return "?" + urlencode({"tab": paper.id} | pairs)


def read(query: str) -> Link:
    """Open a link as far as it can be used."""
    pairs = dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True))
    name = pairs.pop("tab", HOME)
    if name == HOME:
        return Link(HOME)
    if name not in catalog.PAPERS:
        return Link(HOME, faults=[f"There is no tab {quote(name)}."])
    link = Link(name)
    owners = catalog.paper(name).owners
    for setting, text in pairs.items():
        if setting in owners:
            try:
                link.values[setting] = owners[setting].parse_one(setting, text)
            except InputError as error:
                link.faults.append(str(error))
        elif not setting.startswith(("__", "utm_")):  # Gradio's own, and mailers'
            link.faults.append(f"This tab has no setting {quote(setting)}.")
    return link
