"""X in any of its forms, as arrays that the kernels can read."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from monoboost._checks import suggestion
from monoboost._core.columns import Columns
from monoboost._data.arrays import Array, any_array, numeric_array
from monoboost._data.column import Column, array_column
from monoboost._data.tables import Table, is_table

MOST_FEATURES = 2**24
MOST_STORED = 2**31 - 1

Convert = Callable[[int, Column], Array]


class Input:
    """A table, a sparse matrix, an array or a list of rows.

    Attributes:
        names: The columns' names, if it is a table.
    """

    def __init__(self, X: Any) -> None:
        self._table = Table(X) if is_table(X) else None
        if (
            self._table is None
            and hasattr(X, "tocsc")
            and X.shape[:-1] == (1,)
            and X.shape[1] <= MOST_FEATURES
        ):
            X = X.toarray()  # for one row, far quicker than making columns of it
        self.is_sparse = self._table is None and hasattr(X, "tocsc")
        self.names = None if self._table is None else self._table.names
        self._data: Any = self._table or (X if self.is_sparse else any_array(X, "X"))
        if len(shape := self._data.shape) != 2:
            raise ValueError(
                "X is empty: it has no rows"
                if 0 in shape
                else f"X must be 2-D, rows by features, but has shape {shape}. "
                "Use X.reshape(-1, 1) for one feature, or predict_one for one row."
            )
        self.n_rows: int = shape[0]
        self.n_features: int = shape[1]
        if self.n_features > MOST_FEATURES:
            raise ValueError(f"X has {self.n_features} features, and the limit is {MOST_FEATURES}")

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

        `convert` makes numbers of a table's columns, and of the `labelled` ones of a matrix.
        """
        if (table := self._table) is not None:
            return Columns(
                [convert(j, table.column(n)) for j, n in enumerate(names or self.names or ())]
            )
        matrix = _canonical(self._data) if self.is_sparse else self._data
        arrays, start = [], 0
        for j in [*sorted(labelled), self.n_features]:
            if start < j:
                plain = matrix if j - start == self.n_features else matrix[:, start:j]
                arrays.append(plain if self.is_sparse else numeric_array(plain, "X"))
            if j < self.n_features:
                own = matrix[:, [j]].toarray()[:, 0] if self.is_sparse else matrix[:, j]
                own = convert(j, array_column(own, f"column {j}"))
                arrays.append(_canonical(type(matrix)(own[:, None])) if self.is_sparse else own)
            start = j + 1
        return Columns(arrays)


def _canonical(X: Any) -> Any:
    """Return a sparse matrix as `Columns` takes it, and leave the caller's as it is."""
    if X.nnz > MOST_STORED:
        raise ValueError(f"X has {X.nnz} non-zeros, and the limit is {MOST_STORED}")
    given = X.tocsc()
    matrix = type(given)(given.shape)
    matrix.data = numeric_array(given.data, "X")
    matrix.indices, matrix.indptr = given.indices, given.indptr
    matrix.check_format(full_check=True)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
