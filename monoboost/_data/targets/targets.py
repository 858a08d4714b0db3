"""What is known of each row beside its features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monoboost._core.runtime.collective import allreduce_sum
from monoboost._data.input.vectors import read_only
from monoboost._typing import Array


class Targets(NamedTuple):
    """One value in each field for each row.

    Attributes
    ----------
    y
        The labels. A class is its position among the classes.
    weight
        None stands for all ones.
    offset
        A vector, or a matrix with a row for each row.
    query
        Under the ranking loss, a number that the rows of one query share.
    partition
        On a cluster, the number of the row's partition. It ascends.
    exposure
        If y is a rate: what it is per. It multiplies the weight.
    count_exposure
        If y is a count: the exposure whose logarithm is part of the offset.
    """

    y: Array
    weight: Array | None
    offset: Array | None
    query: Array | None
    partition: Array | None = None
    exposure: Array | None = None
    count_exposure: Array | None = None

    @staticmethod
    def joined(parts: "Sequence[Targets]") -> "Targets":
        """Return the rows of one part after another. All must have the same fields."""
        return Targets._make(
            None if field[0] is None else read_only(np.concatenate(field))
            for field in zip(*parts, strict=True)
        )

    def take(self, rows: Array) -> "Targets":
        """Return these rows only."""
        return Targets._make(None if field is None else read_only(field[rows]) for field in self)

    def positions(self) -> Array | None:
        """Return each row's position among all the workers' rows; None on one machine."""
        if self.partition is None:
            return None
        partitions, counts = np.unique(self.partition, return_counts=True)
        sizes_here = list(zip(partitions.tolist(), counts.tolist(), strict=True))
        sizes = dict(sorted(allreduce_sum(sizes_here)))
        # Where each of this worker's partitions starts: among all rows, and among its own.
        global_starts = np.cumsum([0, *sizes.values()])[np.searchsorted(list(sizes), partitions)]
        local_starts = counts.cumsum() - counts
        shifts = np.repeat(global_starts - local_starts, counts)
        return np.asarray(shifts + np.arange(len(self.y)), np.uint32)

    def of_output(self, output: int) -> "Targets":
        """Return the targets with one output's offset, as a vector."""
        if self.offset is None or self.offset.ndim == 1:
            return self
        column = output % self.offset.shape[1]  # a single column serves every output
        return self._replace(offset=np.array(self.offset[:, column]))

    def weight_array(self) -> Array:
        """Return the weights as a loss takes them, with any exposure."""
        weight = np.ones(len(self.y)) if self.weight is None else self.weight
        return read_only(self.exposed(weight))

    def exposed(self, values: Array) -> Array:
        """Return each row's value times its exposure, if y is a rate.

        A whole weight multiplies after that, so that it acts exactly as repeated rows do.
        """
        return values if self.exposure is None else values * self.exposure

    def with_offset(self, scores: Array) -> Array:
        """Return scores, which have a row for each output, plus the offset."""
        return scores if self.offset is None else scores + self.offset.T
