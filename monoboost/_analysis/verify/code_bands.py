"""Special codes that a model was not trained with, such as an imported model's.

Its library took a code, such as -7, as a number, and set it apart with a threshold somewhere
between the code and the nearest real value. The numbers on the code's side of that threshold, its
band, score as the code does, though no row holds them. They are left out of the check, and the
verdict says so.
"""

import math
from collections.abc import Sequence

import numpy as np

from monoboost._typing import Array


def ordinary_range(thresholds: Array, codes: Sequence[float]) -> tuple[float, float]:
    """Return the range of values that remains when the codes' bands at either end are cut off."""
    edges = np.unique(thresholds[np.isfinite(thresholds)])
    low = -math.inf
    high = math.inf
    # A code is at an end if the thresholds beyond it are no more than it takes to separate the
    # codes beyond it. Any further threshold shows that real values lie there too.
    for n_codes_below, code in enumerate(sorted(codes)):
        n_below = int(edges.searchsorted(code))
        edges_above = edges[n_below:]
        if n_below <= n_codes_below and _separates_low_code(code, edges_above):
            low = math.nextafter(edges_above[0], math.inf)
    for n_codes_above, code in enumerate(sorted(codes, reverse=True)):
        n_below = int(edges.searchsorted(code))
        n_above = len(edges) - n_below
        edges_below = edges[:n_below][::-1]
        if n_above <= n_codes_above and _is_midway(code, edges_below):
            high = float(edges_below[0])
    if low < high:
        return low, high
    return -math.inf, math.inf


def _separates_low_code(code: float, edges: Array) -> bool:
    """Tell whether the first of the edges above a code may separate it from all real values."""
    if len(edges) > 1 and code < 0 and edges[0] > -1:
        # A negative code stands beside counts or amounts. XGBoost puts its threshold at the least
        # of those, such as 0, rather than midway.
        return bool(edges[0] < 1 < edges[-1])
    return _is_midway(code, edges)


def _is_midway(code: float, edges: Array) -> bool:
    """Tell whether the nearest edge may lie midway between the code and the nearest real value.

    `edges` run away from the code. That real value would be as far past the first edge as the code
    is before it, and must still come before the second.
    """
    if len(edges) < 2:
        return False
    return bool(abs(edges[0] - code) <= abs(edges[1] - edges[0]))
