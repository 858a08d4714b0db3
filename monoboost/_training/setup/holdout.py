"""Validation rows: the caller's, or a random share."""

from dataclasses import replace

import numpy as np

from monoboost._checks import about
from monoboost._core.numeric.sampling import limit_for, random_keys
from monoboost._core.runtime.collective import allgather, allreduce_sum
from monoboost._data.dataset import Dataset, Targets
from monoboost._data.input.inputs import Input
from monoboost._data.raw_data import RawData
from monoboost._model.evaluation import other_rows
from monoboost._params import Params
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._typing import Array


class Validation(RawData):
    """Held-out rows, scored with the loss's metric after every round.

    Attributes
    ----------
    X
        The features, in any form that `Model.predict` takes.
    y
        The labels.
    weight
        One non-negative weight for each row, or None.
    offset
        As for `train`. Where that named a column, None means the same column here.
    exposure
        Likewise.
    group
        Likewise.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> y = [1, 2, 3, 4] * 10
    >>> model = mb.train(X, y, mb.Params(n_estimators=5), validation=mb.Validation(X, y))
    >>> len(model.history)
    5
    """


def hold_out(
    rows: Dataset, validation: Validation | None, spec: FitSpec, given: RawData
) -> tuple[Dataset, Dataset | None]:
    """Return the rows to train on and the rows to validate on, if any."""
    if validation is not None:
        if not isinstance(validation, Validation):
            raise TypeError(
                f"validation must be a Validation(X, y), not a {type(validation).__name__}"
            )
        if validation.group is None and isinstance(given.group, str):
            validation = replace(validation, group=given.group)
        with about("validation"):
            X = Input(validation.X)
            return rows, other_rows(validation, X, spec.schema, spec.loss, spec.outcome)
    if spec.params.validation_fraction > 0:
        strata, unit_of = _units(rows.labels, spec)
        held = _draw_held_out(strata, spec.params, rows.labels)[unit_of]
        return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
    if spec.params.early_stopping_rounds is not None:
        raise ValueError("early_stopping_rounds needs a validation set, or validation_fraction")
    return rows, None


def _units(labels: Targets, spec: FitSpec) -> tuple[Array, Array | slice]:
    """Return the class of each unit that is drawn, a row or a query, and each row's unit."""
    if labels.query is not None:
        queries, unit_of = np.unique(labels.query, return_inverse=True)
        return np.zeros(len(queries)), unit_of
    if spec.outcome.classes is not None:
        return labels.y, slice(None)
    return (labels.y > 0.5) & (spec.loss._task == "binary"), slice(None)


def _unit_name(labels: Targets) -> str:
    return "rows" if labels.query is None else "queries"


def draw_folds(labels: Targets, spec: FitSpec, folds: int) -> Array:
    """Return each row's fold. The folds hold equal shares of the rows and of each class."""
    strata, unit_of = _units(labels, spec)
    if len(strata) < folds:
        raise ValueError(f"{len(strata)} {_unit_name(labels)} are too few for {folds} folds")
    order = np.lexsort((random_keys(len(strata), ("folds", spec.params.random_state)), strata))
    fold_of = np.empty(len(strata), np.uint8)
    fold_of[order] = np.arange(len(strata)) % folds
    return fold_of[unit_of]


def _draw_held_out(classes: Array, params: Params, labels: Targets) -> Array:
    """Mark the same share of each class, leaving at least one of its rows on either side."""
    keys = random_keys(len(classes), ("validation", params.random_state), labels.positions())
    held = np.zeros(len(classes), bool)
    for members in (classes == c for c in np.unique(np.concatenate(allgather(np.unique(classes))))):
        class_keys = keys[members]
        count = allreduce_sum(int(members.sum()))
        size = min(max(1, round(params.validation_fraction * count)), count - 1)
        held[members] = class_keys <= np.int64(limit_for(class_keys, size, True))
    if not allreduce_sum(int(held.sum())):
        few = f"{allreduce_sum(len(held))} {_unit_name(labels)}"
        raise ValueError(f"validation_fraction: {few} are too few to hold any out")
    return held
