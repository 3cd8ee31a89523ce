"""Align-SAM. `AlignSAM` is public, and imported only when asked for; the rest is internal."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from backend.engines.align_sam.optimiser import AlignSAM

__all__ = ["AlignSAM"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from backend.engines.align_sam.optimiser import AlignSAM

    return AlignSAM
