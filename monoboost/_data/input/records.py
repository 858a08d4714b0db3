"""Tables that need no library: a list of dicts, a dict of lists, or a structured array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monoboost._data.input.column import Column
from monoboost._data.input.indexes import is_dict_of_columns, refuse_other_order
from monoboost._data.input.tables import vector_column


def is_records(data: Any) -> bool:
    """Tell whether the data is in one of these forms."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, (list, tuple)):
        return len(data) > 0 and isinstance(data[0], Mapping)
    return is_dict_of_columns(data)


class Records:
    """Has the same methods as `Table`."""

    def __init__(self, data: Any) -> None:
        self._data = data
        self.sparse: dict[str, Any] = {}
        if isinstance(data, Mapping):
            keys = list(data)
            n_rows = _length_of_columns(data)
        elif isinstance(data, np.ndarray):
            keys = list(data.dtype.names or ())
            n_rows = len(data) if data.ndim else 1
        else:
            keys = _keys_of_rows(data)
            n_rows = len(data)
        self._keys = {str(key): key for key in keys}
        self.names = tuple(self._keys)
        self.shape = n_rows, len(keys)
        if len(self.names) < len(keys):
            raise ValueError(f"X has duplicate column names among {keys!r:.200}")

    def matrix(self, names: Sequence[str]) -> None:
        """These forms are always read column by column."""

    def column(self, name: str) -> Column:
        """Return one column."""
        key = self._keys[name]
        if isinstance(self._data, Mapping | np.ndarray):
            values = self._data[key]
        else:
            values = _values_of_rows(self._data, key)
        return vector_column(values, f"column {name!r}", self.shape[0])


def _length_of_columns(columns: Mapping[Any, Any]) -> int:
    for key, values in columns.items():
        if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
            raise TypeError(
                f"X is a dict whose {key!r} is {values!r:.60}, not a list with a value for each "
                "row. For one row, use predict_one."
            )
        refuse_other_order(columns, values, f"X[{key!r}]")
    return len(next(iter(columns.values()), ()))


def _keys_of_rows(rows: Sequence[Any]) -> list[Any]:
    """Return every row's keys, in the order in which they first appear."""
    keys: dict[Any, Any] = {}
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(f"X is a list of dicts, but row {number} is a {type(row).__name__}")
        keys.update(row)
    return list(keys)


def _values_of_rows(rows: Sequence[Mapping[Any, Any]], key: Any) -> list[Any]:
    # An absent key may be a misspelt one, so it does not count as a missing value.
    for number, row in enumerate(rows):
        if key not in row:
            raise ValueError(f"row {number} of X has no key {key!r}. Give None if it is missing.")
    return [row[key] for row in rows]
