"""The entry point of training, and the boosting loop."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from monoboost._core.tree import PackedTree
from monoboost._data.binning import refuse_merged_integers
from monoboost._data.inputs import Input
from monoboost._data.schema import Schema
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import checked_loss
from monoboost._model.contents import Contents
from monoboost._model.model import Model
from monoboost._model.trees import StoredTrees
from monoboost._params import Params
from monoboost._training.booster import Booster
from monoboost._training.coder import Coder
from monoboost._training.features import checked_directions, read_features
from monoboost._training.holdout import Monitor, Validation, hold_out
from monoboost._training.objective import (
    Objective,
    refuse_falling_transform,
    refuse_small_weights,
    starting_score,
)
from monoboost._training.progress import Progress
from monoboost._training.rows import Rows, checked_rows, dropped_rows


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
        X: A pandas, polars or Arrow table, a 2-D array, a list of rows, or a SciPy sparse matrix.
            NaN is missing; infinities are ordinary values.
        y: One finite label for each row.
        params: The parameters; None takes the defaults.
        weight: One non-negative weight for each row. Rows of weight 0 are dropped.
        validation: Held-out rows for the history and for early stopping.
        progress: Whether to show a bar. None shows one in a terminal or a notebook, once the
            fit has run for a second.
    """
    started = time.monotonic()
    params, schema, loss, monotone, rows = checked_input(X, y, params, weight)
    rows, held = hold_out(rows, validation, schema, loss, params)
    objective, coder = (
        checked_objective(rows, schema, loss, monotone, params),
        Coder(rows, schema, params),
    )
    booster = Booster(rows, coder.code(rows), coder, objective, params)
    monitor = None if held is None else Monitor(held, coder.code(held, unseen=True), objective)
    with closing(Progress(params.n_estimators, "tree", progress, started)) as bar:
        trees = boost(booster, monitor, params, bar.advance)
    history = None if monitor is None else monitor.final_history(trees)
    stored = StoredTrees.join(trees)
    return Model(Contents(schema, monotone, loss, params, objective.base_score, history, stored))


def checked_input(
    X: Any, y: Any, params: Params | None, weight: Any
) -> tuple[Params, Schema, Loss, tuple[int, ...], Rows]:
    """Return the parameters, the features' schema, the loss, the directions and the rows."""
    params = Params() if params is None else params
    if not isinstance(params, Params):
        raise TypeError(f"params must be a Params, not a {type(params).__name__}")
    loss = checked_loss("squared_error" if params.loss is None else params.loss)
    X = Input(X)
    schema, columns = read_features(X, params, dropped_rows(weight, X.n_rows))
    monotone = checked_directions(schema, params)
    if any(monotone):
        refuse_falling_transform(loss)
    return params, schema, loss, monotone, checked_rows(columns, y, weight, loss)


def checked_objective(
    rows: Rows, schema: Schema, loss: Loss, monotone: tuple[int, ...], params: Params
) -> Objective:
    """Return what to fit to these rows, if they can be fitted."""
    refuse_merged_integers(rows.columns, schema)
    base_score = starting_score(loss, rows, params)
    refuse_small_weights(loss, rows, base_score, params)
    return Objective(loss, monotone, base_score)


def boost(
    booster: Booster,
    monitor: Monitor | None,
    params: Params,
    after_round: Callable[[], None] = lambda: None,
) -> list[PackedTree]:
    """Return a tree for each round; with early stopping, the trees as of the best round."""
    ensemble, best = booster.ensemble, None
    for round_ in range(params.n_estimators):
        tree, moves = booster.next_round()
        after_round()
        if monitor is not None:
            monitor.add(tree, moves, ensemble.pace)
            if params.early_stopping_rounds and monitor.best_round == round_:
                best = ensemble.entries.copy()
            if monitor.has_stalled(params.early_stopping_rounds):
                break
    return ensemble.model(best or ensemble.entries)
