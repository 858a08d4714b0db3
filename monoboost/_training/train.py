"""The entry point of training, and the boosting loop."""

import time
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from monoboost._data.arrays import Array
from monoboost._data.binning import refuse_merged_integers
from monoboost._data.schema import read_features
from monoboost._directions import directions_by_position
from monoboost._losses.registry import checked_loss
from monoboost._model.contents import Contents
from monoboost._model.model import Model
from monoboost._model.trees import StoredTrees
from monoboost._params import Params
from monoboost._training.booster import Booster
from monoboost._training.holdout import Monitor, Validation, hold_out
from monoboost._training.objective import (
    refuse_falling_transform,
    refuse_small_weights,
    starting_score,
)
from monoboost._training.progress import rounds
from monoboost._training.rows import checked_rows


def train(
    X: Any,
    y: Any,
    params: Params | None = None,
    *,
    weight: Any = None,
    validation: Validation | None = None,
    progress: bool | None = None,
) -> Model:
    """Fit boosted trees that keep the directions in `params.monotone`.

    Args:
        X: A 2-D array, a list of rows, or a pandas, polars or Arrow table of numbers.
            NaN is missing; infinities are ordinary values.
        y: One finite label for each row.
        params: The parameters; None takes the defaults.
        weight: One non-negative weight for each row. Rows of weight 0 are dropped.
        validation: Held-out rows for the history and for early stopping.
        progress: Whether to show a bar. None shows one in a terminal or a notebook, once the
            fit has run for a second.
    """
    started = time.monotonic()
    params = Params() if params is None else params
    if not isinstance(params, Params):
        raise TypeError(f"params must be a Params, not a {type(params).__name__}")
    loss = checked_loss("squared_error" if params.loss is None else params.loss)
    schema, columns = read_features(X)
    monotone = directions_by_position(params.monotone, schema.n_features, schema.names)
    if any(monotone):
        refuse_falling_transform(loss)
    rows, held = hold_out(checked_rows(columns, y, weight, loss), validation, schema, loss, params)
    refuse_merged_integers(rows.columns, schema)
    base_score = starting_score(loss, rows, params)
    refuse_small_weights(loss, rows, base_score, params)

    booster = Booster(rows, loss, monotone, base_score, params)
    monitor = None if held is None else Monitor(held, booster.code(held), loss, base_score)
    with closing(rounds(params.n_estimators, progress, started)) as counter:
        trees = StoredTrees.join(boost(booster, monitor, params.early_stopping_rounds, counter))
    history = None if monitor is None else tuple(monitor.history)
    return Model(Contents(schema, monotone, loss, params, base_score, history, trees))


def boost(
    booster: Booster, monitor: Monitor | None, patience: int | None, counter: Iterable[int]
) -> list[Array]:
    """Return a tree for each round; with patience, only those up to the best round."""
    trees = []
    for round_ in counter:
        trees.append(booster.next_tree(round_))
        if monitor is not None:
            monitor.add(trees[-1])
            if monitor.has_stalled(patience):
                break
    return trees[: monitor.best_round + 1] if monitor is not None and patience else trees
