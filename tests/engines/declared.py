"""Holding a result against the types that its engine declares in `outputs.py`."""

import functools
from importlib import import_module
from typing import get_args, get_type_hints

from pydantic import TypeAdapter

from backend.core import catalog


def declared_types(name):
    """The types of an experiment's metrics and tables, from the signature of its `run`."""
    paper, experiment = catalog.find(name)
    run = import_module(f"{paper.engine}.{experiment.module}").run
    *_, outcome = get_args(get_type_hints(run)["return"])
    return get_args(outcome)


@functools.cache
def _validators(name):
    return [TypeAdapter(kind) for kind in declared_types(name)]


def check_types(result):
    """Raise on a missing or undeclared name, and on a value of another type."""
    parts = (result.metrics, result.tables)
    for validator, part in zip(_validators(result.experiment), parts, strict=True):
        validator.validate_python(part, strict=True, extra="forbid")
