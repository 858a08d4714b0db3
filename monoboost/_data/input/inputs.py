"""X in any of its forms, as arrays that the kernels can read."""

from collections.abc import Callable, Collection, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from monoboost._checks import suggestion
from monoboost._core.binning.columns import Columns
from monoboost._data.input.arrays import any_array, numeric_array
from monoboost._data.input.column import Column, array_column
from monoboost._data.input.indexes import refuse_other_order
from monoboost._data.input.records import Records, is_records
from monoboost._data.input.sparse import SparseColumn, canonical, side_by_side
from monoboost._data.input.tables import Table, is_table
from monoboost._typing import Array

MAX_FEATURES = 2**24

Convert = Callable[[int, Column], Array]


def is_sparse_matrix(X: object) -> bool:
    """Tell a SciPy sparse matrix, without importing SciPy."""
    return hasattr(type(X), "tocsc")


def named_table(X: Any) -> Table | Records | None:
    """Return X as a table, if its columns have names."""
    if type(X) is np.ndarray and X.dtype.names is None:  # the quickest way out, for one row
        return None
    if is_table(X):
        return Table(X)
    return Records(X) if is_records(X) else None


class Input:
    """A table, a sparse matrix, an array or a list of rows.

    Attributes
    ----------
    given
        X as it came.
    names
        The columns' names, if it is a table.
    is_sparse
        Whether it is a SciPy sparse matrix.
    """

    def __init__(self, X: Any, *, densifies: bool = False) -> None:
        """With `densifies`, a table's sparse columns are read as any others."""
        self.given = X
        self._densifies = densifies
        self._table = named_table(X)
        self.is_sparse = is_sparse_matrix(X)
        self.names = None if self._table is None else self._table.names
        self._data: Any = self._table
        if self._table is None:
            self._data = X if self.is_sparse else any_array(X, "X")
        shape = self._data.shape
        if len(shape) != 2 and 0 in shape:
            raise ValueError("X is empty: it has no rows")
        if len(shape) != 2:
            raise ValueError(
                f"X must be 2-D, rows by features, but has shape {shape}. "
                "Use X.reshape(-1, 1) for one feature, or predict_one for one row."
            )
        self.n_rows: int = shape[0]
        self.n_features: int = shape[1]
        if self.n_features > MAX_FEATURES:
            raise ValueError(f"X has {self.n_features} features, and the limit is {MAX_FEATURES}")

    def paired(self, vector: Any, name: str) -> Any:
        """Return a vector, once it is clear that its rows pair with those of X by position."""
        refuse_other_order(self.given, vector, name)
        return vector

    def column(self, name: str, role: str) -> Column:
        """Return the column of a table that holds the offset, the exposure or the group."""
        if self._table is None:
            raise ValueError(
                f"{role} is the column {name!r}, but X has no column names. Pass a table, or the "
                f"values as {role}=."
            )
        if name not in self._table.names:
            hint = suggestion(name, self._table.names)
            raise ValueError(f"{role}: X has no column named {name!r}.{hint}")
        return self._table.column(name)

    def set_aside(self, names: Collection[str]) -> None:
        """Leave these columns of a table out of its features."""
        if self.names is not None:
            self.names = tuple(name for name in self.names if name not in names)
            self.n_features = len(self.names)

    def matrix(self, names: Sequence[str] | None) -> Array | None:
        """Return the features of a table in one step, where that is quicker than `columns`."""
        return None if self._table is None else self._table.matrix(names or self.names or ())

    def columns(
        self, names: Sequence[str] | None, labelled: Collection[int], convert: Convert
    ) -> Columns:
        """Return the features, with these `names` if it is a table.

        `convert` makes numbers of a table's dense columns, and of the `labelled` ones of any X.
        """
        if self._table is not None:
            return self._table_columns(self._table, names or self.names or (), labelled, convert)
        # One sparse row is far quicker to read dense.
        is_sparse = self.is_sparse and self.n_rows != 1
        if is_sparse:
            matrix = canonical(self._data)
        elif self.is_sparse:
            matrix = self._data.toarray()
        else:
            matrix = self._data

        def converted(j: int) -> Array:
            values = matrix[:, [j]].toarray()[:, 0] if is_sparse else matrix[:, j]
            return convert(j, array_column(values, f"column {j}"))

        def as_numbers(block: Any, first: int) -> Any:
            return block if is_sparse else numeric_array(block, "X", first)

        return Columns(_spliced(matrix, sorted(labelled), converted, as_numbers))

    def _table_columns(
        self,
        table: Table | Records,
        names: Sequence[str],
        labelled: Collection[int],
        convert: Convert,
    ) -> Columns:
        # The kernels take features that are all dense or all sparse, so the majority decides.
        n_sparse = 0
        if not self._densifies and table.sparse:
            n_sparse = len(table.sparse.keys() & names)
        if 2 * n_sparse <= len(names) or find_spec("scipy") is None:
            return Columns([convert(j, table.column(name)) for j, name in enumerate(names)])
        columns = []
        for j, name in enumerate(names):
            if name in table.sparse and j not in labelled:
                array = table.sparse[name]
                rows = array.sp_index.to_int_index().indices
                columns.append(SparseColumn(rows, array.sp_values))
            else:
                columns.append(SparseColumn.of_dense(convert(j, table.column(name))))
        return Columns(side_by_side(columns, self.n_rows))


def replace_features(columns: Columns, changed: dict[int, Array]) -> Columns:
    """Return the columns with other values for some features. Dense ones are not copied."""
    if not changed:
        return columns
    arrays = []
    first = 0
    for array in columns.arrays:
        matrix = array if array.ndim == 2 else array[:, None]
        width = matrix.shape[1]
        inside = {j - first: changed[j] for j in sorted(changed) if first <= j < first + width}
        arrays += _spliced(matrix, list(inside), inside.__getitem__) if inside else [array]
        first += width
    return Columns(arrays)


def _spliced(
    matrix: Any,
    positions: list[int],
    new_column: Callable[[int], Array],
    old_block: Callable[[Any, int], Any] = lambda block, first: block,
) -> list[Any]:
    """Return a matrix as blocks of columns, with new ones at some ascending positions.

    `old_block` gets each block between those, and the position of its first column.
    """
    width = matrix.shape[1]
    blocks = []
    start = 0
    for j in [*positions, width]:
        if start < j:
            is_whole = j - start == width  # a slice of a sparse matrix would be a copy
            blocks.append(old_block(matrix if is_whole else matrix[:, start:j], start))
        if j < width:
            values = new_column(j)
            if is_sparse_matrix(matrix):
                values = canonical(type(matrix)(values[:, None]))
            blocks.append(values)
        start = j + 1
    return blocks
