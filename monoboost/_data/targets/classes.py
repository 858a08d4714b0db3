"""Vectors of labels that name things: each row's class, or its query."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from monoboost._data.features.levels import Levels
from monoboost._data.features.spellings import refuse_twins
from monoboost._data.input.column import Distinct, Numbers, distinct
from monoboost._data.input.tables import vector_column
from monoboost._data.input.values import Label, label_of
from monoboost._typing import Array

MAX_CLASSES = 1000


def _refuse_missing(missing: Array, dropped: Array | None, name: str) -> None:
    if dropped is not None:
        missing = missing & ~dropped
    if missing.any():
        raise ValueError(f"{name} is missing (NaN or null) at row {missing.argmax()}")


def names_classes(y: Any, n_rows: int) -> bool:
    """Tell whether y holds names, or two levels in order, rather than numbers."""
    if y is None or getattr(getattr(y, "dtype", None), "kind", "O") in "fiub":
        return False
    column = vector_column(y, "y", n_rows)
    if isinstance(column, Numbers):
        return False
    is_ordered_pair = column.typed == "ordered" and len(column.held()) == 2
    return is_ordered_pair or not column.examples().keys() <= {"number"}


def classes_in(column: Distinct, ordered: bool, more: Iterable[Any] = ()) -> tuple[Label, ...]:
    """Return the classes that occur: in the order of their type if it has one, else sorted.

    Parameters
    ----------
    column
        The labels.
    ordered
        Whether the loss needs their order.
    more
        Labels of validation rows. Those that an ordered type lists are classes too.
    """
    held = column.held()
    if len(held) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(held)} classes, and the limit is {MAX_CLASSES}. For a continuous label, "
            "choose another loss."
        )
    found = [k for k in dict.fromkeys(label_of(value) for value, _ in held) if k is not None]
    if len(found) < 2:
        raise ValueError(f"y needs two classes, but has one class or none: {found}")
    if column.typed == "ordered":
        wanted = {*found, *more}
        listed = dict.fromkeys(map(label_of, column.values))
        return tuple(label for label in listed if label is not None and label in wanted)
    if len({isinstance(label, str) for label in found}) > 1:
        raise ValueError(f"y mixes text and numbers: {found!r:.200}")
    found.sort()
    fractions = [label for label in found if isinstance(label, float)]
    if fractions and len(found) > 2:
        raise ValueError(
            f"y has the label {fractions[0]}, which looks continuous. A class is a whole number or "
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

    def __init__(self, y: Any, n_rows: int, dropped: Array | None, name: str = "y") -> None:
        self._name = name
        self.column = distinct(vector_column(y, name, n_rows), dropped)
        blank = self.column.mapped([label_of(value) is None for value in self.column.values])
        _refuse_missing(blank != 0, dropped, name)

    def positions(self, classes: tuple[Label, ...]) -> Array:
        """Return each row's position among the classes."""
        known = Levels(classes, is_ordered=False)
        positions = []
        for value, count in zip(self.column.values, self.column.counts(), strict=True):
            label = label_of(value)
            position = None if label is None else known.find(label)
            if count and position is None:
                raise ValueError(
                    f"{self._name} has the label {label!r}, not one of {list(classes)!r:.200}"
                )
            positions.append(math.nan if position is None else position)
        return self.column.mapped(positions)


def query_numbers(group: Any, n_rows: int, dropped: Array | None) -> Array:
    """Return a whole number for each row, which is the same for the rows of one query."""
    try:
        column = vector_column(group, "group", n_rows)
    except ValueError as error:
        raise ValueError(
            f"{error}. It takes each row's query id, not the queries' sizes."
        ) from error
    if isinstance(column, Numbers):
        _refuse_missing(np.isnan(column.with_nan()), dropped, "group")
        return np.unique(column.values, return_inverse=True)[1]
    labels = list(map(label_of, column.values))
    places = {label: float(place) for place, label in enumerate(sorted(set(labels), key=repr))}
    numbers = column.mapped([math.nan if label is None else places[label] for label in labels])
    _refuse_missing(np.isnan(numbers), dropped, "group")
    return np.asarray(np.nan_to_num(numbers), np.intp)
