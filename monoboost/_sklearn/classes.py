"""A classifier's labels, under scikit-learn's rules."""

import enum
from dataclasses import replace
from typing import Any

import numpy as np

from monoboost._data.input.column import Distinct
from monoboost._data.input.values import Label, label_of
from monoboost._data.input.vectors import per_row
from monoboost._data.targets.classes import ClassLabels
from monoboost._model.model import Model
from monoboost._sklearn.base import label_vector
from monoboost._typing import Array


def class_labels(y: Any, weight: Any, name: str) -> ClassLabels:
    """Read the labels of all rows but those of weight 0, with their order if their type has one."""
    vector = label_vector(y)
    dropped = None
    if weight is not None:
        dropped = per_row(weight, "weight", len(vector)) == 0
        if dropped.all():  # leave that error to training, which has the message for it
            dropped = None
    # Any other column goes on as it is, since an array of it would lose its type's order.
    is_plain = isinstance(y, np.ndarray) or not hasattr(y, "__len__")
    return ClassLabels(vector if is_plain else y, len(vector), dropped, name)


def sorted_classes(labels: tuple[Label, ...], column: Distinct, y: Any) -> Array:
    """Return `classes_`: the model's labels as y spells them, in sorted order."""
    values_in_y = {label_of(value): value for value in column.values}
    classes = np.empty(len(labels), object)
    classes[:] = sorted(values_in_y.get(label, label) for label in labels)
    # The result has y's dtype, but for three cases.
    if not values_in_y.keys() >= set(labels):  # init_model has more, which may not fit in it
        return np.array(classes.tolist())
    dtype = np.asarray(y).dtype
    if dtype.kind == "O" and not isinstance(classes[0], str):
        return np.array(classes.tolist())  # scikit-learn's metrics refuse numbers as objects
    if isinstance(classes[0], enum.Enum):  # NumPy would make text of its repr
        return classes
    return classes.astype(dtype)


def with_binary_labels(model: Model, classes: Array) -> Model:
    """Return the model of a classifier from a pickle of version 1, which kept its labels apart."""
    labels: Any = tuple(map(label_of, classes))
    if labels == (0, 1):
        return model
    state = model._state
    return Model(replace(state, outcome=state.outcome._replace(binary=labels)))
