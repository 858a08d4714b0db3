"""Turning rows into the bins that trees grow and run on."""

from typing import NamedTuple

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.binning.columns import Columns
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.predict.forest import Forest
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.dataset import Dataset
from monoboost._data.targets.targets import Targets
from monoboost._threads import thread_count
from monoboost._training.setup.binning import (
    mapper_for_others,
    refuse_merged_integers,
    training_mapper,
)
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._training.setup.split_method import SplitMethod, is_exact
from monoboost._typing import Array

THREAD_VALUES = 5000  # fewer values than this do not keep a further thread busy


class BinnedDataset(NamedTuple):
    """All that boosting needs of some rows.

    Attributes
    ----------
    prior_scores
        The raw scores of a model that is being continued, with a row for each output.
    """

    matrix: BinnedMatrix
    targets: Targets
    prior_scores: Array | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows on this worker."""
        return len(self.targets.y)


class Binner:
    """The split method, the bins and the threads that suit some rows."""

    def __init__(self, dataset: Dataset, spec: FitSpec) -> None:
        columns = dataset.columns
        schema = spec.schema
        params = spec.params
        refuse_merged_integers(columns, schema)
        self._spec = spec
        busy_threads = 1 + columns.n_rows * columns.n_features // THREAD_VALUES
        self._pool = ThreadPool(min(thread_count(params.n_jobs), busy_threads))

        features = np.arange(schema.n_features)
        # The draws for each level and node run over every feature, as on the dense matrix.
        if columns.sparse and params.colsample_bylevel == params.colsample_bynode == 1:
            features = np.array(columns.stored_features() or [0])
        self.method = SplitMethod(features, is_exact(params, columns.n_rows), columns.sparse)

        max_bins = None
        counts = None
        if not self.method.is_exact:
            max_bins = params.max_bins
            if (weight := dataset.targets.weight) is not None:
                counts = RowWeights(weight, columns.n_rows).integers(columns.n_rows)
        bin_specs = schema.bin_specs(features.tolist())
        self._mapper = training_mapper(columns, counts, bin_specs, schema, max_bins, self._pool)

    def transform(self, dataset: Dataset, *, unseen: bool = False) -> BinnedDataset:
        """Bin some of those rows, or `unseen` ones."""
        mapper = self._mapper
        if unseen:
            mapper = mapper_for_others(mapper, dataset.columns, self._pool)
        matrix = BinnedMatrix(dataset.columns, mapper, self._pool)
        return BinnedDataset(matrix, dataset.targets, prior_scores(self._spec, dataset.columns))


def prior_scores(spec: FitSpec, columns: Columns) -> Array | None:
    """Score rows by the model that is being continued, whose thresholds may lie inside bins."""
    prior = spec.prior
    if prior is None:
        return None
    forest = Forest(prior.trees, prior.schema, prior.base_score)
    scores = forest.raw_scores(columns, thread_count(spec.params.n_jobs))
    return np.ascontiguousarray(np.atleast_2d(scores.T))
