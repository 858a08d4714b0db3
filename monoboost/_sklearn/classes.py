"""A classifier's labels, under scikit-learn's rules."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from monoboost._data.arrays import Array, is_missing
from monoboost._data.labels import per_row


def counted_rows(labels: Array, weight: Any) -> Array | slice:
    """Return the rows whose labels matter: all but those of weight 0."""
    if weight is None:
        return slice(None)
    counted = per_row(weight, "weight", len(labels)) != 0
    return counted if counted.any() else slice(None)  # training names that fault


def distinct(labels: Array, rows: Array | slice, name: str) -> Array:
    """Return the sorted classes among those rows, none of which may be missing."""
    own = labels[rows]
    if own.dtype != object and len(own):
        pair = own[[0, (own != own[0]).argmax()]]
        if ((own == pair[0]) | (own == pair[1])).all():  # far quicker than np.unique on all
            own = pair
    found = set(own) if own.dtype == object else np.unique(own)
    if any(map(is_missing, found)):
        row = next(i for i in np.arange(len(labels))[rows] if is_missing(labels[i]))
        raise ValueError(f"{name} is missing (NaN or null) at row {row}")
    return np.unique(np.array(list(found), labels.dtype))


def sorted_classes(labels: Array, weight: Any) -> Array:
    """Return the classes of the training labels."""
    rows = counted_rows(labels, weight)
    classes = distinct(labels, rows, "y")
    if len(classes) > 2:
        check_classification_targets(labels[rows])
    if len(classes) < 2:
        raise ValueError(f"y needs two classes, but has one class or none: {classes.tolist()}")
    return classes


def is_second_class(labels: Array, weight: Any, classes: Array, name: str) -> Array:
    """Return whether each label is classes[1], having made sure that it is one of the two."""
    rows = counted_rows(labels, weight)
    unknown = set(distinct(labels, rows, name).tolist()).difference(classes.tolist())
    if unknown:
        raise ValueError(f"{name} has the label {min(unknown)!r}, not one of {classes.tolist()}")
    second = np.zeros(len(labels), bool)
    second[rows] = labels[rows] == classes[1]
    return second
