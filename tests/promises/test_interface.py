"""Everything that a release offered is still offered. `interface.py` describes each release."""

import ast
import shlex
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

import backend
from backend.core import catalog
from backend.core.contract import config
from components import reference
from components.cli import commands, main
from components.export import links
from tests.engines.declared import declared_names
from tests.promises import interface

RELEASES = interface.releases()
EXPERIMENTS = [
    pytest.param(name, promised, id=f"{commit}-{name}")
    for commit, release in RELEASES.items()
    for name, promised in release["experiments"].items()
]
# Pairs of experiment and setting whose default was changed in order to correct a wrong result.
CORRECTED_DEFAULTS = {("emg.explore", "gesture")}  # gesture 3 gave a false idea of the accuracy
COMMAND_LINES = (
    "serve --host 0.0.0.0 --port 7861",
    "list --json",
    "run polyshap.explain --input flats.csv --set target=rent --set seed=1 --json --out results",
    "prepare",
    "prepare moe npsq",
    "claims moe npsq --rerun --json",
    "space my-space",
)
TRAINED = (
    *("compressm", "concm", "diffusion_blend", "emg", "mgt", "mip", "moe", "perfit"),
    *("prefix_memory", "prompt_bandits", "rappo", "relift", "team_trust"),
)
RUNNABLE_MODULES = (
    "components.cli.__main__",
    "components.reference",
    "backend.core.recorded",
    *(f"backend.engines.{engine}.train" for engine in TRAINED),
)


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


@pytest.mark.parametrize(("name", "promised"), EXPERIMENTS)
def test_every_setting_keeps_its_default_range_and_choices(name, promised):
    _, experiment = catalog.find(name)
    offered = reference.describe(experiment)["settings"]
    assert experiment.input or not promised["takes_input"]
    for setting, old in promised["settings"].items():
        new = offered[setting]
        assert new["default"] == old["default"] or (name, setting) in CORRECTED_DEFAULTS
        assert set(old.get("choices", ())) <= set(new.get("choices", ()))
        if "minimum" in old:
            assert new["minimum"] <= old["minimum"] <= old["maximum"] <= new["maximum"]
    assert experiment.settings.parse(promised["smoke"]).model_dump().items() >= (
        promised["smoke"].items()
    )


@pytest.mark.parametrize(("name", "promised"), EXPERIMENTS)
def test_every_metric_table_and_column_is_still_declared(name, promised):
    """`tests/engines/test_contract.py` checks that a run really gives them."""
    declared = declared_names(name)
    for old in (*promised["names"], *promised["other_names"]):
        assert old in declared or f"{old.rpartition('.')[0]}.*" in declared


def test_every_function_takes_the_same_calls(release):
    for name, old in release["callables"].items():
        required = {one[0] for one in old if one[2] is None}  # these may gain a default
        new = [[n, k, None if n in required else d] for n, k, d in interface.parameters(name)]
        assert [one for one in new if one in old] == old, name
        positional = [one for one in old if one[1].startswith("POSITIONAL")]
        assert new[: len(positional)] == positional, name
        added = [one for one in new if one not in old]
        assert all(default is not None or kind.startswith("VAR") for _, kind, default in added)
    assert issubclass(backend.InputError, backend.PaperplayError)


def test_every_limit_keeps_its_variable_and_is_no_tighter(release):
    limits = {limit.variable: limit.default for limit in config.LIMITS}
    assert all(limits[variable] >= old for variable, old in release["limits"].items())


def test_every_link_opens_with_all_its_values(release):
    for address in release["links"]:
        link, given = links.read(address), dict(parse_qsl(address[1:]))
        assert (link.tab, link.faults) == (given["tab"], [])
        assert set(link.hidden) == set(filter(None, given.get("hide", "").split(",")))
        settings = {name: text for name, text in given.items() if name not in links.RESERVED}
        assert {name: str(value).lower() for name, value in link.values.items()} == {
            name: text.lower() for name, text in settings.items()
        }


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_every_command_takes_its_flags(line, monkeypatch):
    called, words = [], shlex.split(line)
    monkeypatch.setattr(commands, f"_{words[0]}", called.append)
    assert main(words) == 0
    assert len(called) == 1


@pytest.mark.parametrize("module", RUNNABLE_MODULES)
def test_every_documented_module_can_still_be_run(module):
    """Most would train for minutes and overwrite assets, so they are imported and not run."""
    tree = ast.parse(Path(find_spec(module).origin).read_text("utf-8"))
    guards = [ast.unparse(node.test) for node in tree.body if isinstance(node, ast.If)]
    assert "__name__ == '__main__'" in guards
    __import__(module)
