"""The ranges of one feature within which some trees are constant."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from monoboost._data.feature import LABELLED, Feature
from monoboost._typing import Array


class Bands:
    """Ordinary bands or levels come first, then each special code, and last missing.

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
        edges = np.unique(np.asarray([] if feature.kind in LABELLED else thresholds, np.float64))
        self.feature = feature
        self.edges = edges[edges < np.inf]
        inside = list(range(len(feature.levels))) if feature.kind in LABELLED else self._inside()
        self.n_ordinary = len(inside)
        self.values = np.array([*inside, *feature.special, np.nan])

    def _inside(self) -> list[float]:
        """Return a number in each band: its middle, taking an open one as wide as the next."""
        ends = self.edges.tolist()
        if not ends:
            return [self._ordinary(0.0, math.inf)]
        widths = [high - low for low, high in pairwise(ends)] or [1.0]
        middles = [low / 2 + high / 2 for low, high in pairwise(ends)]
        wanted = [ends[0] - widths[0] / 2, *middles, ends[-1] + widths[-1] / 2]
        bands = zip(wanted, [math.nan, *ends], [*ends, math.inf], strict=True)
        return [
            self._ordinary(x if x <= high and not x <= low else high, high)
            for x, low, high in bands
        ]

    def _ordinary(self, value: float, high: float) -> float:
        towards = math.inf if value < high else -math.inf
        while value in self.feature.special:
            value = math.nextafter(value, towards)
        return value

    def of(self, values: Array) -> Array:
        """Return the band of each encoded value."""
        places = (
            np.nan_to_num(values)
            if self.feature.kind in LABELLED
            else self.edges.searchsorted(values)
        )
        places = places.astype(np.intp)
        for k, code in enumerate(self.feature.special):
            places[values == code] = self.n_ordinary + k
        return np.where(np.isnan(values), len(self.values) - 1, places)

    def labels(self) -> list[str]:
        """Return each band in words. Edges have as many digits as it takes to be exact."""
        feature = self.feature
        others = [feature.shown(code, 15) for code in self.values[self.n_ordinary :].tolist()]
        if feature.kind in LABELLED:
            return [*map(str, feature.levels), *others]
        ends = [
            repr(edge).removesuffix(".0") if feature.kind == "number" else feature.shown(edge)
            for edge in self.edges.tolist()
        ]
        middle = [f"({low}, {high}]" for low, high in pairwise(ends)]
        return [f"<= {ends[0]}", *middle, f"> {ends[-1]}", *others] if ends else ["any", *others]
