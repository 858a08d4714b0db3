"""Which rows of a partition a pass is about."""

from typing import Any, NamedTuple

import numpy as np

from monoboost._core.binning.columns import Columns
from monoboost._data.features.schema import Schema
from monoboost._data.input.inputs import Input
from monoboost._typing import Array


class RowSelection(NamedTuple):
    """Some rows of a partition.

    Attributes
    ----------
    bits
        One for each row of the partition, packed into bytes.
    weights
        Of the selected rows, as the integers that bin edges are found with. None if unweighted.
    """

    bits: Array
    weights: Array | None = None

    @classmethod
    def of(cls, rows: Array, n_rows: int, weights: Array | None = None) -> "RowSelection":
        """Return the selection of these rows, in a partition of `n_rows`."""
        is_selected = np.zeros(n_rows, bool)
        is_selected[rows] = True
        return cls(np.packbits(is_selected), weights)

    def columns(self, X: Any, schema: Schema) -> Columns:
        """Return the features of these rows."""
        X = Input(X, densifies=True)
        is_selected = np.unpackbits(self.bits, count=X.n_rows).view(bool)
        if is_selected.all():
            return schema.columns(X)
        return schema.columns(X, ~is_selected).take(np.flatnonzero(is_selected))
