"""XGBoost's comparison, in float64."""

import numpy as np

from monoboost._typing import Array


def float64_thresholds(thresholds: Array) -> Array:
    """Return each t such that `x <= t` exactly when `float32(x) < threshold`."""
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (np.nextafter(thresholds, -np.inf).astype(np.float64) + thresholds) / 2
        below = middle.astype(np.float32) < thresholds
    return np.asarray(np.where(below, middle, np.nextafter(middle, -np.inf)))
