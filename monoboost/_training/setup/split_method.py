"""Which of the split finders serves a fit."""

from typing import Any, NamedTuple

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.grow.exact import ExactFinder
from monoboost._core.grow.finder import SplitFinder
from monoboost._core.grow.histograms import HistogramFinder
from monoboost._core.grow.layout import suits_histograms
from monoboost._core.grow.sparse import SparseFinder
from monoboost._params import Params
from monoboost._typing import Array

AUTO_EXACT_ROWS = 2000


def is_exact(params: Params, n_rows: int) -> bool:
    """Tell whether splits are found by the exact method, which would ignore a lower max_bins."""
    suits_exact = n_rows <= AUTO_EXACT_ROWS and params.max_bins >= Params.max_bins
    return params.tree_method == "exact" or (params.tree_method == "auto" and suits_exact)


class SplitMethod(NamedTuple):
    """How the splits of some binned rows are found.

    Attributes
    ----------
    features
        The position of each feature that has bins. A sparse one with no entry has none.
    """

    features: Array
    is_exact: bool = False
    is_sparse: bool = False

    def columns_of(self, features: Any) -> Array:
        """Return the columns of bins that some features have."""
        return np.flatnonzero(np.isin(self.features, features)).astype(np.uint32)

    def finder(self, binned: BinnedMatrix, directions: Array, max_depth: int) -> SplitFinder:
        """Return the quickest way to this method's splits, given each feature's direction."""
        directions = directions[self.features]
        if self.is_sparse and (self.is_exact or not suits_histograms(binned)):
            return SparseFinder(binned, directions, max_depth)
        if self.is_exact:
            return ExactFinder(binned, directions)
        return HistogramFinder(binned, directions, max_depth)
