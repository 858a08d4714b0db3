"""Type aliases that every layer may use."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


class Shaped(Protocol):
    """A NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow table."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class VectorLike(Protocol):
    """One value for each row: a list, an array, or a column of a table."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...


# Rows of features. The sequence is of rows or dicts, and the mapping is of columns by name.
MatrixLike: TypeAlias = Shaped | Sequence[Any] | Mapping[Any, Any]
# An offset, an exposure or a group: one number for all rows, a column's name, or a vector.
RowValues: TypeAlias = float | str | VectorLike
