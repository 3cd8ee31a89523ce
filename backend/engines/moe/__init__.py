"""Capacity-aware inference. `route` is public; the rest is internal."""

from backend.engines.moe.method import route

__all__ = ["route"]
