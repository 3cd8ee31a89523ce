"""PolySHAP. `shapley_values` is public; the rest is internal."""

from backend.engines.polyshap.method import shapley_values

__all__ = ["shapley_values"]
