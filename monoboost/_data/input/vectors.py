"""Vectors such as labels and weights: one checked number for each row."""

from typing import Any

import numpy as np

from monoboost._data.input.arrays import numeric_array
from monoboost._typing import Array


def per_row(data: Any, name: str, n_rows: int) -> Array:
    """Return a contiguous float64 vector of n_rows values that cannot be written to."""
    if data is None:
        raise TypeError(f"{name} must be one number for each row, not None")
    values = one_dimension(numeric_array(data, name), name, n_rows)
    return read_only(np.ascontiguousarray(values, dtype=np.float64))


def one_dimension(values: Array, name: str, n_rows: int) -> Array:
    """Return a vector, or a matrix's only column, that must have n_rows values."""
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must be one number for each row, but has shape {values.shape}")
    if len(values) != n_rows:
        raise ValueError(f"{name} has {len(values)} rows, but X has {n_rows}")
    return values


def read_only(array: Array) -> Array:
    """Return a view through which the array cannot be changed."""
    view = array.view()
    view.flags.writeable = False
    return view


def refuse_rows(bad: Array, values: Array, rows: Array | None, name: str, rule: str) -> None:
    """Raise ValueError for the first bad value, under its number in `rows` if those are given."""
    if bad.any():
        first = int(bad.argmax())
        value = "NaN" if np.isnan(values[first]) else values[first]
        row = first if rows is None else rows[first]
        raise ValueError(f"{name} is {value} at row {row}: {rule}")
