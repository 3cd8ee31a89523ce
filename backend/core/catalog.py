"""The list of papers."""

from difflib import get_close_matches
from importlib import import_module

from backend.core.contract.errors import InputError, quote
from backend.core.contract.paper import Experiment, Paper

# The papers under each heading of the page's top row. Those with no heading are in that row itself.
GROUPS = {
    "": ("diffusion-blend", "polyshap", "npsq", "mgt", "emg", "moe"),
    "Tuning LLMs": ("dft", "rappo", "relift", "prefix-memory", "perfit", "prompt-bandits"),
    "Training": ("align-sam", "compressm", "mip", "concm"),
    "Data and people": ("hadola", "cxr-qba", "team-trust"),
}
PAPERS = tuple(name for names in GROUPS.values() for name in names)


def load(engine: str) -> Paper:
    """The paper that an engine's package declares."""
    declared: Paper = import_module(f"{engine}.spec").PAPER
    return declared


def paper(name: str) -> Paper:
    """The paper with this id."""
    if name not in PAPERS:
        raise InputError(f"There is no paper {quote(name)}. There are: {', '.join(PAPERS)}.")
    return load(f"backend.engines.{name.replace('-', '_')}")


def papers() -> list[Paper]:
    """All papers, in the page's order."""
    return [paper(name) for name in PAPERS]


def find(name: str) -> tuple[Paper, Experiment]:
    """The experiment named `paper.experiment`, with its paper."""
    if (owner := str(name).partition(".")[0]) in PAPERS:
        for experiment in paper(owner).experiments:
            if experiment.name == name:
                return paper(owner), experiment
    close = get_close_matches(str(name), [e.name for p in papers() for e in p.experiments], n=1)
    hint = f"Did you mean {close[0]}?" if close else "`paperplay list` shows them all."
    raise InputError(f"There is no experiment {quote(name)}. {hint}")
