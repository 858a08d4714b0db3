"""The ranges of one feature within which some trees are constant."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from monoboost._data.features.feature import LABELLED, Feature
from monoboost._typing import Array


class Bands:
    """One feature's bands: its ordinary ranges or levels, then each special code, then missing.

    Attributes
    ----------
    edges
        The upper end of each ordinary band but the last, which it includes.
    values
        An encoded value in each band.
    n_ordinary
        The number of ordinary bands or levels.
    """

    def __init__(self, feature: Feature, thresholds: Any) -> None:
        self.feature = feature
        self.edges: Array = np.empty(0)
        if feature.kind in LABELLED:
            ordinary = [float(code) for code in range(len(feature.levels))]
        else:
            edges = np.unique(np.asarray(thresholds, np.float64))
            self.edges = edges[edges < np.inf]  # +inf only splits present from missing
            ordinary = self._midpoints()
        self.n_ordinary = len(ordinary)
        self.values = np.array([*ordinary, *feature.special, np.nan])

    def _midpoints(self) -> list[float]:
        """Return the middle of each band. One at an end is taken to be as wide as its neighbour."""
        edges = self.edges.tolist()
        if not edges:
            return [self._avoiding_codes(0.0, math.inf)]
        widths = [high - low for low, high in pairwise(edges)] or [1.0]
        inner = [low / 2 + high / 2 for low, high in pairwise(edges)]  # low + high may overflow
        middles = [edges[0] - widths[0] / 2, *inner, edges[-1] + widths[-1] / 2]

        lows = [math.nan, *edges]  # the first band has no lower end: it even holds -inf
        highs = [*edges, math.inf]
        values = []
        for middle, low, high in zip(middles, lows, highs, strict=True):
            # Rounding or an infinite edge can put the middle outside. The upper end never is.
            is_inside = middle <= high and not middle <= low
            values.append(self._avoiding_codes(middle if is_inside else high, high))
        return values

    def _avoiding_codes(self, value: float, high: float) -> float:
        """Return the value, or a neighbouring double in its band if it is a special code."""
        towards = math.inf if value < high else -math.inf
        while value in self.feature.special:
            value = math.nextafter(value, towards)
        return value

    def index_of(self, values: Array) -> Array:
        """Return the position of each encoded value's band."""
        if self.feature.kind in LABELLED:
            bands = np.nan_to_num(values).astype(np.intp)
        else:
            bands = self.edges.searchsorted(values)
        for k, code in enumerate(self.feature.special):
            bands[values == code] = self.n_ordinary + k
        missing_band = len(self.values) - 1
        return np.where(np.isnan(values), missing_band, bands)

    def labels(self) -> list[str]:
        """Return each band in words."""
        codes_and_missing = self.values[self.n_ordinary :].tolist()
        others = [self.feature.shown(value, 15) for value in codes_and_missing]
        return self._ordinary_labels() + others

    def _ordinary_labels(self) -> list[str]:
        feature = self.feature
        if feature.kind in LABELLED:
            return [str(level) for level in feature.levels]
        if not len(self.edges):
            return ["any"]
        if feature.kind == "number":  # in as many digits as it takes to be exact
            edges = [repr(edge).removesuffix(".0") for edge in self.edges.tolist()]
        else:
            edges = [feature.shown(edge) for edge in self.edges.tolist()]
        inner = [f"({low}, {high}]" for low, high in pairwise(edges)]
        return [f"<= {edges[0]}", *inner, f"> {edges[-1]}"]
