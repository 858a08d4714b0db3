"""Validation rows, and early stopping on them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from monoboost._core.coded import Coded
from monoboost._core.sampling import random_keys
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array
from monoboost._data.inputs import Input
from monoboost._data.schema import Schema
from monoboost._losses.logistic import Logistic
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.objective import Objective, metric_of
from monoboost._training.rows import Rows, checked_rows, dropped_rows


@dataclass(frozen=True, eq=False)
class Validation:
    """Held-out rows, scored with the loss's metric after every round.

    Attributes:
        X: The features, in any form that `Model.predict` takes.
        y: The labels.
        weight: One non-negative weight for each row, or None.
    """

    X: Any
    y: Any
    weight: Any = None


def hold_out(
    rows: Rows, validation: Validation | None, schema: Schema, loss: Loss, params: Params
) -> tuple[Rows, Rows | None]:
    """Return the rows to train on and the rows to validate on, if any."""
    if validation is not None:
        if not isinstance(validation, Validation):
            raise TypeError(
                f"validation must be a Validation(X, y), not a {type(validation).__name__}"
            )
        try:
            X = Input(validation.X)
            columns = schema.columns(X, dropped_rows(validation.weight, X.n_rows))
            return rows, checked_rows(columns, validation.y, validation.weight, loss)
        except (ValueError, TypeError) as error:
            kind = ValueError if isinstance(error, ValueError) else TypeError
            raise kind(f"validation: {error}") from error
    if params.validation_fraction > 0:
        held = _draw_held_out(_classes(rows, loss), params)
        return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
    if params.early_stopping_rounds is not None:
        raise ValueError("early_stopping_rounds needs a validation set, or validation_fraction")
    return rows, None


def _classes(rows: Rows, loss: Loss) -> Array:
    """Return what a draw is stratified by."""
    return rows.y > 0.5 if isinstance(loss, Logistic) else np.zeros(len(rows), bool)


def draw_folds(rows: Rows, loss: Loss, folds: int, seed: int) -> Array:
    """Return each row's fold. The folds hold equal shares of the rows and of each class."""
    if len(rows) < folds:
        raise ValueError(f"{len(rows)} rows are too few for {folds} folds")
    order = np.lexsort((random_keys(len(rows), ("folds", seed)), _classes(rows, loss)))
    fold_of = np.empty(len(rows), np.uint8)
    fold_of[order] = np.arange(len(rows)) % folds
    return fold_of


def _draw_held_out(classes: Array, params: Params) -> Array:
    """Mark the same share of each class, leaving at least one of its rows on either side."""
    n_rows = len(classes)
    keys = random_keys(n_rows, ("validation", params.random_state))
    held = np.zeros(n_rows, bool)
    for members in [classes == c for c in np.unique(classes)]:
        own = keys[members]
        size = min(max(1, round(params.validation_fraction * len(own))), len(own) - 1)
        held[members] = own < np.partition(own, size)[size]
    if not held.any():
        raise ValueError(f"validation_fraction: {n_rows} rows are too few to hold any out")
    return held


class Monitor:
    """Follows the validation metric, round by round."""

    def __init__(self, rows: Rows, coded: Coded, objective: Objective) -> None:
        self._y, self._weight, self._coded = rows.y, rows.weight_array(), coded
        self._loss, self._base_score = objective.loss, objective.base_score
        self._raw = np.full(len(rows), objective.base_score)
        self._lag = np.zeros(len(rows))  # the refit's moves that have yet to reach the model
        self.history: list[float] = []
        self.best_round = 0

    def add(self, tree: PackedTree, moves: list[PackedTree], pace: float) -> None:
        """Score the model with one more tree, as it follows the refit's moves at this pace."""
        self._coded.add_trees([tree], self._raw)
        if moves:
            self._coded.add_trees(moves, self._lag)
            self._raw += pace * self._lag
            self._lag *= 1 - pace
        self.history.append(self._metric(self._raw))
        if self.history[-1] < self.history[self.best_round]:
            self.best_round = len(self.history) - 1

    def has_stalled(self, patience: int | None) -> bool:
        """Tell whether `patience` rounds have passed since the best."""
        return len(self.history) - 1 - self.best_round >= (patience or math.inf)

    def scores(self, trees: list[PackedTree]) -> Array:
        """Return the raw scores of a whole model."""
        raw = np.full(len(self._y), self._base_score)
        self._coded.add_trees(trees, raw)
        return raw

    def final_history(self, trees: list[PackedTree]) -> tuple[float, ...]:
        """Return the history, with these trees' round scored to the last bit as `predict` would.

        A refit adds its changes to the scores in another order, and so with other rounding.
        """
        history = self.history.copy()
        history[len(trees) - 1] = self._metric(self.scores(trees))
        same_best = history.index(min(history)) == self.best_round
        return tuple(history if same_best or len(trees) != self.best_round + 1 else self.history)

    def _metric(self, raw: Array) -> float:
        return metric_of(self._loss, self._y, raw, self._weight)
