"""Offsets and exposures, as a number, a vector or the name of a column."""

from typing import Any

import numpy as np

from monoboost._data.features.feature import NUMBER
from monoboost._data.input.arrays import numeric_array
from monoboost._data.input.inputs import Input
from monoboost._data.input.vectors import per_row, refuse_rows
from monoboost._typing import Array


def read_term(name: str, given: Any, X: Input, outputs: int | None = None) -> Array:
    """Return a number for each row; for a model with `outputs`, one or that many in each row."""
    if isinstance(given, str):
        given = NUMBER.encode(X.column(given, name), f"{name}: column {given!r}")
    values = numeric_array(X.paired(given, name), name)
    if values.shape == (X.n_rows, outputs):
        return values.astype(np.float64)
    if values.ndim == 0:  # one number for every row
        values = np.full(X.n_rows, values)
    values = per_row(values, name, X.n_rows)
    return values if outputs is None else values[:, None]


def check_offset(offset: Array, rows: Array | None) -> None:
    """Raise ValueError for a bad offset, under its row's number in `rows` if those are given."""
    for column in np.atleast_2d(offset.T):
        refuse_rows(~np.isfinite(column), column, rows, "offset", "it must be finite")
