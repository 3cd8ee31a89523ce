"""Holding a result against the types that its engine declares in `outputs.py`."""

import functools
from importlib import import_module
from types import UnionType
from typing import Union, get_args, get_origin

from pydantic import TypeAdapter
from typing_extensions import get_type_hints, is_typeddict

from backend.core import catalog
from backend.core.contract.rows import FindingTables, NoMetrics

_FIRST_SCORES = [TypeAdapter(NoMetrics), TypeAdapter(FindingTables)]  # of `method_by_method`


def declared_types(name, module=""):
    """The types of an experiment's metrics and tables, from the signature of its `run`."""
    paper, experiment = catalog.find(name)
    run = import_module(f"{paper.engine}.{module or experiment.module}").run
    *_, outcome = get_args(get_type_hints(run)["return"])
    return get_args(outcome)


@functools.cache
def _validators(name, module):
    return [TypeAdapter(kind) for kind in declared_types(name, module)]


def check_types(result):
    """Raise on a missing or undeclared name, and on a value of another type."""
    parts = (result.metrics, result.tables)
    own = result.experiment.endswith(".claim") and result.provenance.data[0].is_file
    validators = _validators(result.experiment, "own_data" if own else "")
    if result.experiment.endswith(".claim") and not (result.metrics or result.claim):
        validators = _FIRST_SCORES
    for validator, part in zip(validators, parts, strict=True):
        validator.validate_python(part, strict=True, extra="forbid")


def _keys(kind):
    """A row type's keys, or `*` if it is a plain dictionary. A union has those of its members."""
    if is_typeddict(kind):
        return set(get_type_hints(kind))
    if get_origin(kind) in (Union, UnionType):
        return set().union(*map(_keys, get_args(kind)))
    return {"*"}


def declared_names(name):
    """Every metric, table and column that an experiment declares."""
    metrics, tables = declared_types(name)
    names = {f"metrics.{key}" for key in _keys(metrics)}
    for table, rows in get_type_hints(tables).items():
        names |= {f"tables.{table}", *(f"tables.{table}.{key}" for key in _keys(*get_args(rows)))}
    return names
