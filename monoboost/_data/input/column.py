"""One column of the user's, before it is known what the model makes of it."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from monoboost._data.input.arrays import numeric_array
from monoboost._data.input.values import measure, number_label, seconds
from monoboost._typing import Array


class Numbers(NamedTuple):
    """Numbers, or times as seconds. `kind` is a key of KINDS.

    Missing is NaN, except among integers that float64 would round. There `nulls` marks it.
    """

    values: Array
    kind: str = "number"
    nulls: Array | None = None

    def with_nan(self) -> Array:
        """Return the values, with NaN for missing."""
        return self.values if self.nulls is None else np.where(self.nulls, np.nan, self.values)

    def is_blank(self, dropped: Array | None = None) -> bool:
        """Tell whether every row is missing or dropped."""
        values = self.with_nan() if dropped is None else self.with_nan()[~dropped]
        # The first value nearly always settles it.
        return bool(np.isnan(values[:1]).all() and np.isnan(values).all())


class Distinct(NamedTuple):
    """Any values: row i holds `values[codes[i]]`, or is missing if its code is -1.

    `typed` is what the table's own type says of them, if it calls them categories.
    """

    values: list[Any]
    codes: Array
    typed: Literal["category", "ordered"] | None = None

    def counts(self) -> list[int]:
        """Return the number of rows that hold each value."""
        shifted = self.codes.astype(np.intp) + 1
        counts: list[int] = np.bincount(shifted, minlength=len(self.values) + 1).tolist()
        return counts[1:]

    def held(self) -> list[tuple[Any, int]]:
        """Return each value that some row holds, with the number of those rows."""
        return [pair for pair in zip(self.values, self.counts(), strict=True) if pair[1]]

    def mapped(self, numbers: list[float], dtype: type = np.float64) -> Array:
        """Return each row's number, given one for each value."""
        return np.array([*numbers, math.nan], dtype).take(self.codes)

    def examples(self) -> dict[str, Any]:
        """Return a value of each kind that some row holds."""
        found: dict[str | None, Any] = {}
        for value, _ in self.held():
            found.setdefault(measure(value)[0], value)
        return {kind: value for kind, value in found.items() if kind is not None}


Column: TypeAlias = Numbers | Distinct


def array_column(values: Array, where: str) -> Column:
    """Return a 1-D array of numbers, text or any objects."""
    if values.dtype.kind in "mM":
        return Numbers(seconds(values), "duration" if values.dtype.kind == "m" else "date")
    if values.dtype.kind not in "OUTS":
        return Numbers(numeric_array(values, where))
    places: dict[Any, int] = {}
    try:
        codes = [places.setdefault(value, len(places)) for value in values.tolist()]
    except TypeError as error:
        raise TypeError(f"{where} must hold one value in each row: {error}") from error
    return Distinct(list(places), np.array(codes, np.intp))


def distinct(column: Column, dropped: Array | None) -> Distinct:
    """Return any column as its distinct values, with the `dropped` rows missing."""
    if isinstance(column, Numbers):
        found, codes = _unique(column.values)
        # A float32 keeps its type, which says what label it is.
        values = list(found) if found.dtype == np.float32 else found.tolist()
        if column.kind != "number":
            values = [None if math.isnan(v) else number_label(column.kind, v) for v in values]
        if column.nulls is not None:
            codes[column.nulls] = -1
        column = Distinct(values, codes)
    if dropped is None:
        return column
    return Distinct(column.values, np.where(dropped, -1, column.codes), column.typed)


def _unique(values: Array) -> tuple[Array, Array]:
    """As np.unique with its inverse, but far quicker on the two labels of a classifier."""
    if len(values):
        low = values.min()
        high = values.max()
        is_high = values == high
        if low < high and (is_high | (values == low)).all():
            return np.array([low, high]), is_high.astype(np.intp)
    return np.unique(values, return_inverse=True)
