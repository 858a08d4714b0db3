"""Which features a model has, and how later data is matched to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from monoboost._checks import suggestion
from monoboost._core.columns import Columns
from monoboost._data.arrays import Array, numeric_array
from monoboost._data.tables import Table, is_table


@dataclass(frozen=True)
class Schema:
    """The features of a model: how many, and their names if they came in a table."""

    n_features: int
    names: tuple[str, ...] | None

    def describe(self, feature: int) -> str:
        """Return a feature as messages call it."""
        return f"column {feature if self.names is None else repr(self.names[feature])}"

    def columns(self, X: Any) -> Columns:
        """Return the features of X: by name if both have names, else by position."""
        if not is_table(X):
            matrix = _matrix(X)
            self._check_width(matrix.shape[1])
            return Columns([matrix])
        table = Table(X)
        if self.names is None:
            self._check_width(len(table.names))
        else:
            self._check_names(table.names, "X has no column")
        return Columns([table.column(name) for name in self.names or table.names])

    def ordered(self, row: Any) -> Any:
        """Return the values of a mapping in feature order, and any other row as it is."""
        if self.names and hasattr(row, "_fields") and set(row._fields).issuperset(self.names):
            row = row._asdict()  # a named tuple, as from DataFrame.itertuples
        if not hasattr(row, "keys") or (self.names is None and not isinstance(row, Mapping)):
            return row
        if self.names is None:
            raise ValueError("the model has no feature names, so the row must be a sequence")
        if type(row) is not dict or not all(map(row.__contains__, self.names)):
            row = {str(key): row[key] for key in row.keys()}  # noqa: SIM118
            self._check_names(row, "the row has no key")
        return [row[name] for name in self.names]

    def row(self, values: Any) -> Array:
        """Return a sequence of at most n_features numbers as float64."""
        row = numeric_array(values, "the row")
        if row.ndim != 1:
            raise ValueError(f"predict_one takes one row, not shape {row.shape}; use predict")
        if len(row) > self.n_features:
            raise ValueError(
                f"the row has {len(row)} values, but the model has {self.n_features} features"
            )
        return np.array(row, dtype=np.float64)

    def _check_width(self, width: int) -> None:
        if width != self.n_features:
            raise ValueError(f"X has {width} features, but the model has {self.n_features}")

    def _check_names(self, given: Any, lead: str) -> None:
        needed, present = self.names or (), set(given)
        absent = [name for name in needed if name not in present]
        if absent:
            more = f" (nor {', '.join(map(repr, absent[1:6]))})" if len(absent) > 1 else ""
            hint = suggestion(absent[0], sorted(present.difference(needed)))
            raise ValueError(f"{lead} {absent[0]!r}{more}, which the model needs.{hint}")


def read_features(X: Any) -> tuple[Schema, Columns]:
    """Return the schema and the features of training data."""
    if is_table(X):
        table = Table(X)
        schema, arrays = Schema(len(table.names), table.names), list(map(table.column, table.names))
    else:
        arrays = [_matrix(X)]
        schema = Schema(arrays[0].shape[1], None)
    if schema.n_features == 0:
        raise ValueError("X is empty: it has no features")
    return schema, Columns(arrays)


def _matrix(X: Any) -> Array:
    matrix = numeric_array(X, "X")
    if matrix.ndim != 2:
        raise ValueError(
            "X is empty: it has no rows"
            if matrix.size == 0
            else f"X must be 2-D, rows by features, but has shape {matrix.shape}. "
            "Use X.reshape(-1, 1) for one feature, or predict_one for one row."
        )
    return matrix
