"""Links of the form `?tab=<paper>&<setting>=<value>`, with a teacher's options."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from backend.core import catalog
from backend.core.contract.errors import InputError, quote
from backend.core.contract.paper import Paper
from backend.core.contract.settings import Text

HOME = "home"
MODES = ("projector", "tour", "claim")  # `=1` switches one on; the browser does the rest
RESERVED = ("tab", "hide", "without", "lesson", "embed", "show", *MODES)


@dataclass(frozen=True)
class Link:
    """The tab that a link opens, the values that it sets, and what in it could not be used.

    `hidden` holds the values of the controls that it hides. `without` names what its maker had and
    it does not hold: settings with typed text, and experiments that read a file.
    """

    tab: str
    values: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    hidden: dict[str, Any] = field(default_factory=dict)
    without: list[str] = field(default_factory=list)


def write(
    paper: Paper,
    values: Mapping[str, Any],
    with_typed: bool = False,
    hide: Collection[str] = (),
    modes: Collection[str] = (),
) -> str:
    """The query that restores these values.

    Defaults are spelled out, so that a link outlives a change of them; default texts are too long.
    """
    defaults, controls = paper.defaults, paper.controls
    private = [] if with_typed else paper.user_texts(values)
    pairs = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in values.items()
        if name not in private
        and value is not None
        and not (isinstance(controls[name], Text) and value == defaults[name])
    }
    if hidden := [name for name in controls if name in hide]:
        pairs["hide"] = ",".join(hidden)
    pairs |= {mode: 1 for mode in MODES if mode in modes}
    return "?" + urlencode({"tab": paper.id} | pairs, safe=",")


def read(query: str) -> Link:
    """Open a link as far as it can be used."""
    pairs = dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True))
    name = pairs.get("tab", HOME)
    if name == HOME:
        return Link(HOME)
    if name not in catalog.PAPERS:
        return Link(HOME, faults=[f"There is no tab {quote(name)}."])
    link, paper = Link(name), catalog.paper(name)
    for setting, text in pairs.items():
        if setting in paper.owners:
            try:
                link.values[setting] = paper.owners[setting].parse_one(setting, text)
            except InputError as error:
                link.faults.append(str(error))
        elif setting not in RESERVED and not setting.startswith(("__", "utm_")):  # or a mailer's
            link.faults.append(f"This tab has no setting {quote(setting)}.")
    for setting in filter(None, map(str.strip, pairs.get("hide", "").split(","))):
        if setting in paper.owners:
            link.hidden[setting] = link.values.setdefault(setting, paper.defaults[setting])
        else:
            link.faults.append(f"This tab has no setting {quote(setting)} to hide.")
    known = {*paper.controls, *(e.name for e in paper.experiments if e.input)}
    link.without.extend(name for name in pairs.get("without", "").split(",") if name in known)
    return link
