"""On each worker: binning its rows, and its part in the boosting."""

import sys
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from monoboost._core.binning.bin_mapper import BinMapper, BinSpec
from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.features.schema import Schema
from monoboost._data.targets.targets import Targets
from monoboost._distributed.dask.exchange import Mailbox
from monoboost._distributed.selection import RowSelection
from monoboost._model.model import Model
from monoboost._threads import thread_count
from monoboost._training.setup.binner import BinnedDataset
from monoboost._training.setup.binning import refuse_merged_integers
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._training.setup.split_method import SplitMethod
from monoboost._training.train import HeldOut, fit_binned
from monoboost._typing import Array


def bin_partition(
    X: Any, selection: RowSelection, schema: Schema, bin_specs: list[BinSpec], is_training: bool
) -> Array:
    """Return the bins of a partition's selected rows, with a row for each feature."""
    columns = selection.columns(X, schema)
    if is_training:
        refuse_merged_integers(columns, schema)
    return BinnedMatrix(columns, BinMapper(bin_specs), ThreadPool(1)).array()


def join_bins(bin_specs: list[BinSpec], pieces: list[Array]) -> Array:
    """Return the partitions' bins side by side."""
    if "pyarrow" in sys.modules:  # it keeps the memory of the files that it has read
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    return BinnedMatrix.side_by_side(BinMapper(bin_specs), pieces)


class BinnedShare(NamedTuple):
    """A worker's training or validation rows, as plain values that Dask can hold."""

    targets: Targets
    bins: Array
    bin_specs: list[BinSpec]

    def dataset(self, pool: ThreadPool) -> BinnedDataset:
        """Return the rows as boosting takes them. The bins are not copied."""
        n_rows = len(self.targets.y)
        matrix = BinnedMatrix.over(self.bins, n_rows, BinMapper(self.bin_specs), pool)
        return BinnedDataset(matrix, self.targets)


def fit_share(
    mailbox: Mailbox,
    spec: FitSpec,
    shares: list[tuple[Targets, Array, list[BinSpec]]],
    is_drawn: bool,
    reports: bool,
) -> tuple[str, list[str]] | None:
    """Boost in step with the other workers. All arrive at one model.

    Parameters
    ----------
    mailbox
        Counts the rounds, for the client's progress bar.
    spec
        The fit.
    shares
        The fields of a `BinnedShare` for training, and of one for validation if there is any.
    is_drawn
        As in `HeldOut`.
    reports
        Whether this is the one worker that returns the model's file and the warnings.
    """
    n_jobs = spec.params.n_jobs
    if n_jobs in (None, -1):
        n_jobs = get_worker().state.nthreads
    pool = ThreadPool(thread_count(n_jobs))
    training, *validation = (BinnedShare(*share).dataset(pool) for share in shares)
    held_out = HeldOut(validation[0], is_drawn) if validation else None

    def count(round_: int, metric: float | None) -> None:
        mailbox.steps = round_ + 1

    method = SplitMethod(np.arange(spec.schema.n_features))
    state, warnings = fit_binned(spec, method, training, held_out, count)
    return (Model(state).to_json(), warnings) if reports else None
