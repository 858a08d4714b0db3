"""Validation rows: the caller's, or a random share."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monoboost._checks import about
from monoboost._core.numeric.sampling import limit_for, random_keys
from monoboost._core.runtime.collective import allgather, allreduce_sum
from monoboost._data.dataset import Dataset
from monoboost._data.raw_data import RawData
from monoboost._data.reader import Encoding, read_like_training
from monoboost._data.targets.targets import Targets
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
    dataset: Dataset, validation: Validation | None, spec: FitSpec, group: object
) -> tuple[Dataset, Dataset | None]:
    """Return the rows to train on and the rows to validate on, if any. `group` is `train`'s."""
    if validation is not None:
        return dataset, _read_validation(validation, spec, group)
    is_held = draw_held_out(dataset.targets, spec)
    if is_held is None:
        return dataset, None
    return dataset.take(np.flatnonzero(~is_held)), dataset.take(np.flatnonzero(is_held))


def _read_validation(validation: Validation, spec: FitSpec, group: object) -> Dataset:
    if not isinstance(validation, Validation):
        raise TypeError(f"validation must be a Validation(X, y), not a {type(validation).__name__}")
    if validation.group is None and isinstance(group, str):
        validation = replace(validation, group=group)
    with about("validation"):
        encoding = Encoding(spec.schema, spec.outcome)
        return read_like_training(validation, spec.loss._label_rules(), encoding)


class Units(NamedTuple):
    """What is drawn as a whole: a row, or a query.

    Attributes
    ----------
    name
        For messages.
    strata
        Each unit's class. Every class gives the same share.
    of_row
        Indexes an array by unit, to give one by row.
    """

    name: str
    strata: Array
    of_row: Array | slice = slice(None)


def _units(targets: Targets, spec: FitSpec) -> Units:
    if targets.query is not None:
        queries, query_of_row = np.unique(targets.query, return_inverse=True)
        return Units("queries", np.zeros(len(queries)), query_of_row)
    if spec.outcome.classes is not None:
        return Units("rows", targets.y)
    if spec.loss._task == "binary":
        return Units("rows", targets.y > 0.5)
    return Units("rows", np.zeros(len(targets.y), bool))


def draw_folds(targets: Targets, spec: FitSpec, folds: int) -> Array:
    """Return each row's fold. The folds hold equal shares of the rows and of each class."""
    units = _units(targets, spec)
    n_units = len(units.strata)
    if n_units < folds:
        raise ValueError(f"{n_units} {units.name} are too few for {folds} folds")
    # Shuffle within each class, and deal the units out in turn.
    keys = random_keys(n_units, ("folds", spec.params.random_state))
    fold_of = np.empty(n_units, np.uint8)
    fold_of[np.lexsort((keys, units.strata))] = np.arange(n_units) % folds
    return fold_of[units.of_row]


def draw_held_out(targets: Targets, spec: FitSpec) -> Array | None:
    """Mark the rows of `validation_fraction`, if any. Each class keeps a row on either side."""
    params = spec.params
    if not params.validation_fraction:
        if params.early_stopping_rounds is not None:
            raise ValueError("early_stopping_rounds needs a validation set, or validation_fraction")
        return None
    units = _units(targets, spec)
    n_units = len(units.strata)
    keys = random_keys(n_units, ("validation", params.random_state), targets.positions())
    is_held = np.zeros(n_units, bool)
    every_stratum = np.unique(np.concatenate(allgather(np.unique(units.strata))))
    for stratum in every_stratum:
        members = units.strata == stratum
        count = allreduce_sum(int(members.sum()))
        size = min(max(1, round(params.validation_fraction * count)), count - 1)
        # The members with the lowest keys, over all the workers.
        is_held[members] = keys[members] <= np.int64(limit_for(keys[members], size, True))
    if not allreduce_sum(int(is_held.sum())):
        few = f"{allreduce_sum(n_units)} {units.name}"
        raise ValueError(f"validation_fraction: {few} are too few to hold any out")
    return is_held[units.of_row]
