"""Special codes that a model was not trained with, such as an imported model's.

Its library took a code as a number, and fenced it off with a threshold somewhere between the code
and the nearest real value. The numbers on the code's side of that fence score as the code does,
though no row holds them. They are left out of the check, and the verdict says so.
"""

import math
from collections.abc import Sequence

import numpy as np

from monoboost._typing import Array


def ordinary_range(thresholds: Array, codes: Sequence[float]) -> tuple[float, float]:
    """Return the least and the greatest value that lie inside the fences of a feature's codes."""
    edges = np.unique(thresholds[np.isfinite(thresholds)])
    low = -math.inf
    high = math.inf
    for rank, code in enumerate(sorted(codes)):
        n_below = int(edges.searchsorted(code))
        if n_below <= rank and _is_lower_fence(code, edges[n_below:]):
            low = math.nextafter(edges[n_below], math.inf)
    for rank, code in enumerate(sorted(codes, reverse=True)):
        n_below = int(edges.searchsorted(code))
        if len(edges) - n_below <= rank and _is_midway(code, edges[:n_below][::-1]):
            high = float(edges[n_below - 1])
    return (low, high) if low < high else (-math.inf, math.inf)


def _is_lower_fence(code: float, edges: Array) -> bool:
    """Tell whether the first edge above a code may part it from all real values."""
    if len(edges) > 1 and code < 0 and edges[0] > -1:
        # A negative code stands beside counts or amounts, and XGBoost's fence is the first of them.
        return bool(edges[0] < 1 < edges[-1])
    return _is_midway(code, edges)


def _is_midway(code: float, edges: Array) -> bool:
    """Tell whether the nearest edge may lie midway between the code and the nearest real value."""
    return len(edges) > 1 and bool(abs(edges[0] - code) <= abs(edges[1] - edges[0]))
