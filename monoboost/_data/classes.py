"""Vectors of labels that name things: each row's class, or its query."""

import math
from typing import Any

import numpy as np

from monoboost._data.arrays import Array, any_array
from monoboost._data.column import Column, Distinct, Numbers, array_column, distinct
from monoboost._data.labels import one_dimension
from monoboost._data.misreads import refuse_twins
from monoboost._data.tables import Table, is_table
from monoboost._data.values import Label, label_of

MOST_CLASSES = 1000


def _column(data: Any, name: str, n_rows: int) -> Column:
    """Read a vector, with the order of its levels if its type has one."""
    if isinstance(data, Numbers | Distinct):  # a column of X
        return data
    if hasattr(data, "codes") and hasattr(data, "ordered"):  # a pandas Categorical
        codes = one_dimension(data.codes, name, n_rows)
        return Distinct(data.categories.tolist(), codes, "ordered" if data.ordered else "category")
    if hasattr(data, "dictionary_encode"):  # an Arrow array
        import pyarrow as pa

        data = pa.table({name: data})
    table = data if is_table(data) else data.to_frame() if hasattr(data, "to_frame") else None
    if table is not None and table.shape == (n_rows, 1):
        table = Table(table)
        return table.column(table.names[0])
    return array_column(one_dimension(any_array(data, name), name, n_rows), name)


def _refuse_missing(missing: Array, dropped: Array | None, name: str) -> None:
    missing = missing if dropped is None else missing & ~dropped
    if missing.any():
        raise ValueError(f"{name} is missing (NaN or null) at row {missing.argmax()}")


def classes_in(column: Distinct, ordered: bool) -> tuple[Label, ...]:
    """Return the classes that occur: in the order of their type if it has one, else sorted."""
    held = column.held()
    if len(held) > MOST_CLASSES:
        raise ValueError(f"y has {len(held)} classes, and the limit is {MOST_CLASSES}")
    found = [k for k in dict.fromkeys(label_of(value) for value, _ in held) if k is not None]
    if len(found) < 2:
        raise ValueError(f"y needs two classes, but has one class or none: {found}")
    if column.typed == "ordered":
        return tuple(found)
    if len({isinstance(label, str) for label in found}) > 1:
        raise ValueError(f"y mixes text and numbers: {found!r:.200}")
    found.sort()
    if odd := [label for label in found if isinstance(label, float)]:
        raise ValueError(
            f"y has the label {odd[0]}, which looks continuous. A class is a whole number or "
            "a name; for a numeric label, choose another loss."
        )
    if ordered and len(found) > 2 and isinstance(found[0], str):
        raise ValueError(
            f"y holds text, such as {found[0]!r}, which hides which class is the higher. "
            "Give whole numbers, or an ordered type: pd.Categorical(y, levels, ordered=True)."
        )
    if column.typed is None:
        refuse_twins(found, "y", "classes, give y a categorical type")
    return tuple(found)


class ClassLabels:
    """The labels of a loss for classes. What the `dropped` rows hold does not count."""

    def __init__(self, y: Any, n_rows: int, dropped: Array | None) -> None:
        self.column = distinct(_column(y, "y", n_rows), dropped)
        blank = self.column.mapped([label_of(own) is None for own in self.column.values])
        _refuse_missing(blank != 0, dropped, "y")

    def positions(self, classes: tuple[Label, ...]) -> Array:
        """Return each row's position among the classes."""
        known = {label: float(place) for place, label in enumerate(classes)}
        labels = list(map(label_of, self.column.values))
        for label, count in zip(labels, self.column.counts(), strict=True):
            if count and label is not None and label not in known:
                raise ValueError(f"y has the label {label!r}, not one of {list(classes)!r:.200}")
        return self.column.mapped([known.get(k, math.nan) for k in labels])  # type: ignore[arg-type]


def query_numbers(group: Any, n_rows: int, dropped: Array | None) -> Array:
    """Return a whole number for each row, which is the same for the rows of one query."""
    try:
        column = _column(group, "group", n_rows)
    except ValueError as error:
        raise ValueError(
            f"{error}. It takes each row's query id, not the queries' sizes."
        ) from error
    if isinstance(column, Numbers):
        _refuse_missing(np.isnan(column.values), dropped, "group")
        return np.unique(column.values, return_inverse=True)[1]
    labels = list(map(label_of, column.values))
    places = {label: float(place) for place, label in enumerate(sorted(set(labels), key=repr))}
    numbers = column.mapped([math.nan if label is None else places[label] for label in labels])
    _refuse_missing(np.isnan(numbers), dropped, "group")
    return np.asarray(np.nan_to_num(numbers), np.intp)
