"""Checked rows, ready to train or validate on."""

from typing import NamedTuple

import numpy as np

from monoboost._core.binning.columns import Columns
from monoboost._core.runtime.collective import allreduce_sum
from monoboost._data.input.vectors import read_only
from monoboost._typing import Array


class Targets(NamedTuple):
    """What is known of each row beside its features. A weight of None stands for all ones."""

    y: Array
    weight: Array | None
    offset: Array | None  # a vector, or a matrix with a row for each row
    query: Array | None
    part: Array | None = None  # on a cluster: the number of the row's partition, ascending
    exposure: Array | None = None  # if y is a rate: what it is per, which multiplies the weight

    def take(self, rows: Array) -> "Targets":
        """Return these rows only."""
        return Targets._make(None if field is None else read_only(field[rows]) for field in self)

    def positions(self) -> Array | None:
        """Return each row's position among all the workers' rows; None on one machine."""
        if self.part is None:
            return None
        parts, counts = np.unique(self.part, return_counts=True)
        sizes = dict(sorted(allreduce_sum(list(zip(parts.tolist(), counts.tolist(), strict=True)))))
        starts = np.cumsum([0, *sizes.values()])[np.searchsorted(list(sizes), parts)]
        shifts = np.repeat(starts - (counts.cumsum() - counts), counts)
        return np.asarray(shifts + np.arange(len(self.y)), np.uint32)

    def of_output(self, output: int) -> "Targets":
        """Return the labels with one output's offset, as a vector."""
        if self.offset is None or self.offset.ndim == 1:
            return self
        return self._replace(offset=np.array(self.offset[:, output % self.offset.shape[1]]))

    def weight_array(self) -> Array:
        """Return the weights as a loss takes them, with any exposure."""
        return read_only(self.exposed(np.ones(len(self.y)) if self.weight is None else self.weight))

    def exposed(self, values: Array) -> Array:
        """Return each row's value times its exposure, if y is a rate.

        A whole weight multiplies after that, so that it acts exactly as repeated rows do.
        """
        return values if self.exposure is None else values * self.exposure

    def with_offset(self, scores: Array) -> Array:
        """Return scores, which have a row for each output, plus the offset."""
        return scores if self.offset is None else scores + self.offset.T


class Dataset(NamedTuple):
    """Features, with finite labels and positive weights."""

    columns: Columns
    labels: Targets

    def take(self, rows: Array) -> "Dataset":
        """Return these rows only. The features are not copied."""
        return Dataset(self.columns.take(rows), self.labels.take(rows))
