"""Turning rows into the bins that trees grow and run on."""

from typing import Any

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.grow.exact import ExactFinder
from monoboost._core.grow.finder import SplitFinder
from monoboost._core.grow.histograms import HistogramFinder
from monoboost._core.grow.layout import suits_histograms
from monoboost._core.grow.sparse import SparseFinder
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.dataset import Dataset
from monoboost._params import Params
from monoboost._threads import thread_count
from monoboost._training.setup.binning import (
    mapper_for_others,
    refuse_merged_integers,
    training_mapper,
)
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._typing import Array

AUTO_EXACT_ROWS = 2000
THREAD_VALUES = 5000  # fewer values than this do not keep a further thread busy


def is_exact(params: Params, n_rows: int) -> bool:
    """Tell whether splits are found by the exact method, which would ignore a lower max_bins."""
    suits_exact = n_rows <= AUTO_EXACT_ROWS and params.max_bins >= Params.max_bins
    return params.tree_method == "exact" or (params.tree_method == "auto" and suits_exact)


class Binner:
    """The split method, the bins and the threads that suit some rows.

    Attributes
    ----------
    features
        The position of each feature that has bins. A sparse one with no entry has none.
    """

    def __init__(self, rows: Dataset, spec: FitSpec) -> None:
        columns = rows.columns
        weight = rows.labels.weight
        n_rows = rows.columns.n_rows
        schema = spec.schema
        params = spec.params
        refuse_merged_integers(columns, schema)
        busy = 1 + n_rows * columns.n_features // THREAD_VALUES
        self._pool = pool = ThreadPool(min(thread_count(params.n_jobs), busy))
        self._exact = is_exact(params, n_rows)
        self._sparse = columns.sparse
        self.features = np.arange(schema.n_features)
        # The draws for each level and node run over every feature, as on the dense matrix.
        if columns.sparse and params.colsample_bylevel == params.colsample_bynode == 1:
            self.features = np.array(columns.stored_features() or [0])
        counts = None
        if weight is not None and not self._exact:
            counts = RowWeights(weight, n_rows).integers(n_rows)
        bin_specs = schema.bin_specs(self.features.tolist())
        bins = None if self._exact else params.max_bins
        self._mapper = training_mapper(columns, counts, bin_specs, schema, bins, pool)

    def columns_of(self, features: Any) -> Array:
        """Return the columns of bins that some features have."""
        return np.flatnonzero(np.isin(self.features, features)).astype(np.uint32)

    def transform(self, rows: Dataset, *, unseen: bool = False) -> BinnedMatrix:
        """Return the bins of some of those rows, or of `unseen` ones."""
        mapper = (
            mapper_for_others(self._mapper, rows.columns, self._pool) if unseen else self._mapper
        )
        return BinnedMatrix(rows.columns, mapper, self._pool)

    def finder(self, binned: BinnedMatrix, directions: Array, max_depth: int) -> SplitFinder:
        """Return the quickest way to this method's splits, given each feature's direction."""
        directions = directions[self.features]
        if self._sparse and (self._exact or not suits_histograms(binned)):
            return SparseFinder(binned, directions, max_depth)
        if self._exact:
            return ExactFinder(binned, directions)
        return HistogramFinder(binned, directions, max_depth)
