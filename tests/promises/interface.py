"""Describes what a release offers, as data that later releases are held against.

`python -m tests.promises.interface COMMIT`, in a checkout of a new release, writes that release's
description and a result of each experiment into `tests/promises/COMMIT/`.
"""

import base64
import inspect
import io
import json
import struct
import sys
import zipfile
from pathlib import Path
from pkgutil import resolve_name

import backend
from backend.core import catalog, recorded
from backend.core.contract import config
from components import reference
from components.export import links

FOLDER = Path(__file__).parent
CALLABLES = (
    "backend:run",
    "backend:Result.from_json",
    "backend:Result.to_json",
    "backend:Result.to_dict",
    "backend.engines.polyshap:shapley_values",
    "backend.engines.polyshap:Explainer",
    "backend.engines.polyshap:Explainer.__call__",
    "backend.engines.moe:route",
    "backend.engines.align_sam:AlignSAM",
    "backend.engines.align_sam:AlignSAM.step",
    "backend.engines.align_sam:AlignSAM.state_dict",
    "backend.engines.align_sam:AlignSAM.load_state_dict",
)
LARGEST_RESULT = 300_000  # characters; larger ones are mostly weights, which `files` describes


def parameters(name):
    """A callable's parameters: each one's name, kind and default."""
    return [
        [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(resolve_name(name)).parameters.values()
    ]


def _contents(name, content):
    """The names inside an exported file, which a user's own code loads it by."""
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            inner = [(member, archive.read(member)) for member in archive.namelist()]
        return [f"{name}/{entry}" for member in inner for entry in _contents(*member)]
    if not name.endswith(".safetensors"):
        return [name]
    (length,) = struct.unpack_from("<Q", content)
    header = json.loads(content[8 : 8 + length])
    metadata = [f"{name}: metadata {key}" for key in header.pop("__metadata__", {})]
    return sorted(metadata) + [f"{name}: {key} {one['shape']}" for key, one in header.items()]


def names(result):
    """Every metric, table and column that a result has."""
    found = [f"metrics.{name}" for name in result.metrics]
    for table, rows in result.tables.items():
        columns = dict.fromkeys(column for row in rows for column in row)
        found += [f"tables.{table}", *(f"tables.{table}.{column}" for column in columns)]
    return found


def files(result):
    """What the result's downloads hold."""
    rows = result.tables.get("files", [])
    return [one for row in rows for one in _contents(row["name"], base64.b64decode(row["base64"]))]


def _experiment(experiment, smoke, others):
    settings = reference.describe(experiment)["settings"]
    return {
        "settings": {
            name: {key: value for key, value in setting.items() if key != "help"}
            for name, setting in settings.items()
        },
        "takes_input": experiment.input is not None,
        "smoke": smoke.settings,
        "names": names(smoke),
        "files": files(smoke),
        "other_names": sorted({name for one in others for name in names(one)} - set(names(smoke))),
    }


def _links(paper):
    """A link for the defaults, and one with a teacher's options for each preset."""
    options = {"hide": ["seed"], "modes": links.MODES}
    return [links.write(paper, paper.defaults)] + [
        links.write(paper, paper.defaults | dict(preset.values), **options)
        for preset in paper.presets
    ]


def write(folder, results):
    """`results` maps each experiment's name to its smoke result, and then any further ones."""
    described = {
        "callables": {name: parameters(name) for name in CALLABLES},
        "limits": {limit.variable: limit.default for limit in config.LIMITS},
        "links": [link for paper in catalog.papers() for link in _links(paper)],
        "experiments": {
            name: _experiment(catalog.find(name)[1], smoke, others)
            for name, (smoke, *others) in results.items()
        },
    }
    folder.mkdir(exist_ok=True)
    (folder / "interface.json").write_text(json.dumps(described, indent=1) + "\n", "utf-8")
    with zipfile.ZipFile(folder / "results.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, (smoke, *_) in results.items():
            if len(text := smoke.to_json()) <= LARGEST_RESULT:
                archive.writestr(f"{name}.json", text)


def _results(paper, experiment):
    shipped = recorded.read(paper, experiment.name)
    return [backend.run(experiment.name, **experiment.smoke), *filter(None, [shipped])]


def releases():
    """Each release's description, by its commit."""
    found = sorted(FOLDER.glob("*/interface.json"))
    return {file.parent.name: json.loads(file.read_text("utf-8")) for file in found}


if __name__ == "__main__":
    every = {e.name: _results(paper, e) for paper in catalog.papers() for e in paper.experiments}
    write(FOLDER / sys.argv[1], every)
