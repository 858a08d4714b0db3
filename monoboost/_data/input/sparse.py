"""Sparse features, as `Columns` takes them."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from monoboost._data.input.arrays import numeric_array
from monoboost._typing import Array

MAX_STORED = 2**31 - 1


class SparseColumn(NamedTuple):
    """The rows that one column stores, in order, and their values. The other rows are 0."""

    rows: Array
    values: Array

    @classmethod
    def of_dense(cls, values: Array) -> "SparseColumn":
        """Return the non-zeros of a vector."""
        rows = np.flatnonzero(values)
        return cls(rows, values[rows])


def side_by_side(columns: Sequence[SparseColumn], n_rows: int) -> list[Any]:
    """Return CSC matrices of these columns: one for each run of them that has one type."""
    from scipy.sparse import csc_array

    matrices = []
    for _, run in groupby(columns, key=lambda column: column.values.dtype):
        rows, values = zip(*run, strict=True)
        starts = np.cumsum([0, *map(len, rows)])
        parts = np.concatenate(values), np.concatenate(rows), starts
        matrices.append(canonical(csc_array(parts, shape=(n_rows, len(rows)))))
    return matrices


def canonical(X: Any) -> Any:
    """Return a sparse matrix as `Columns` takes it, and leave the caller's as it is."""
    if X.nnz > MAX_STORED:
        raise ValueError(f"X has {X.nnz} non-zeros, and the limit is {MAX_STORED}")
    given = X.tocsc()
    matrix = type(given)(given.shape)
    matrix.data = numeric_array(given.data, "X")
    matrix.indices = given.indices
    matrix.indptr = given.indptr
    matrix.check_format(full_check=True)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
