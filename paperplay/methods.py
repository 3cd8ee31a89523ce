"""The papers' methods, for your own code. Each is the code that its tab runs.

A name is imported when it is first used, since most of them need torch.
"""

from pkgutil import resolve_name as _resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from backend.engines.align_sam.optimiser import AlignSAM
    from backend.engines.compressm.api import balanced_truncation
    from backend.engines.dft.api import dft_loss
    from backend.engines.diffusion_blend.api import diffusion_blend
    from backend.engines.mgt.api import MarkovCalibration
    from backend.engines.moe.api import route
    from backend.engines.npsq.api import npsq_scores
    from backend.engines.polyshap.explainer import Explainer
    from backend.engines.polyshap.planning import shapley_values
    from backend.engines.rappo.api import rappo_filter

__all__ = [
    "AlignSAM",
    "Explainer",
    "MarkovCalibration",
    "balanced_truncation",
    "dft_loss",
    "diffusion_blend",
    "npsq_scores",
    "rappo_filter",
    "route",
    "shapley_values",
]
_MODULES = {
    "AlignSAM": "align_sam.optimiser",
    "Explainer": "polyshap.explainer",
    "MarkovCalibration": "mgt.api",
    "balanced_truncation": "compressm.api",
    "dft_loss": "dft.api",
    "diffusion_blend": "diffusion_blend.api",
    "npsq_scores": "npsq.api",
    "rappo_filter": "rappo.api",
    "route": "moe.api",
    "shapley_values": "polyshap.planning",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # or else a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _resolve_name(f"backend.engines.{_MODULES[name]}:{name}")
