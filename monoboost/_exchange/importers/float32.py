"""XGBoost's comparison, in float64."""

import numpy as np

from monoboost._typing import Array


def float64_thresholds(thresholds: Array) -> Array:
    """Return each t such that `x <= t` exactly when `float32(x) < threshold`."""
    with np.errstate(over="ignore", invalid="ignore"):
        # Doubles begin to round up to a threshold midway between it and the float32 before it.
        previous = np.nextafter(thresholds, -np.inf)
        middle = (previous.astype(np.float64) + thresholds) / 2
        # The midpoint itself rounds to whichever of the two is even.
        middle_rounds_down = middle.astype(np.float32) < thresholds
    return np.asarray(np.where(middle_rounds_down, middle, np.nextafter(middle, -np.inf)))
