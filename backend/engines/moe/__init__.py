"""Capacity-aware inference. `route` is public; the rest is internal."""

from backend.engines.moe.api import route

__all__ = ["route"]
