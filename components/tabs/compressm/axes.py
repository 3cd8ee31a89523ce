"""The logarithmic axis on which the tab draws Hankel singular values and errors."""

import math
from collections.abc import Sequence


def log_axis(title: str, top: float, values: Sequence[float]) -> dict[str, object]:
    """Make an axis from the least value to `top`. It spans about seven decades at most.

    Anything smaller is rounding error, which would otherwise stretch the axis.
    """
    bottom = max(min(values), top * 1e-7)
    return {
        "type": "log",
        "dtick": 1,
        "exponentformat": "power",
        "title": title,
        "range": [math.log10(bottom / 2), math.log10(top * 2)],
    }
