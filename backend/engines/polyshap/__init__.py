"""PolySHAP. `shapley_values` and `Explainer` are public; the rest is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from backend.engines.polyshap.explainer import Explainer
    from backend.engines.polyshap.planning import shapley_values

__all__ = ["Explainer", "shapley_values"]
_MODULES = {"Explainer": "explainer", "shapley_values": "planning"}


def __getattr__(name: str) -> Any:
    """Import on first use: the server reads this package's spec, and must start fast."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
