"""Validation rows, and early stopping on them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from monoboost._core.coded import Coded
from monoboost._core.sampling import random_keys
from monoboost._data.arrays import Array
from monoboost._data.labels import read_only
from monoboost._data.schema import Schema
from monoboost._losses.logistic import Logistic
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.objective import loss_number
from monoboost._training.rows import Rows, checked_rows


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
            columns = schema.columns(validation.X)
            return rows, checked_rows(columns, validation.y, validation.weight, loss)
        except (ValueError, TypeError) as error:
            kind = ValueError if isinstance(error, ValueError) else TypeError
            raise kind(f"validation: {error}") from error
    if params.validation_fraction > 0:
        held = _draw_held_out(
            rows.y > 0.5 if isinstance(loss, Logistic) else None, len(rows), params
        )
        return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
    if params.early_stopping_rounds is not None:
        raise ValueError("early_stopping_rounds needs a validation set, or validation_fraction")
    return rows, None


def _draw_held_out(classes: Array | None, n_rows: int, params: Params) -> Array:
    """Mark the same share of each class, leaving at least one of its rows on either side."""
    keys = random_keys(n_rows, ("validation", params.random_state))
    held = np.zeros(n_rows, bool)
    for members in [~held] if classes is None else [classes == c for c in np.unique(classes)]:
        own = keys[members]
        size = min(max(1, round(params.validation_fraction * len(own))), len(own) - 1)
        held[members] = own < np.partition(own, size)[size]
    if not held.any():
        raise ValueError(f"validation_fraction: {n_rows} rows are too few to hold any out")
    return held


class Monitor:
    """Follows the validation metric, round by round."""

    def __init__(self, rows: Rows, coded: Coded, loss: Loss, base_score: float) -> None:
        self._y, self._weight, self._coded, self._loss = rows.y, rows.weight_array(), coded, loss
        self._raw = np.full(len(rows), base_score)
        self.history: list[float] = []
        self.best_round = 0

    def add(self, tree: Array) -> None:
        """Score the model with one more tree."""
        self._coded.add_tree(tree, self._raw)
        metric = self._loss.metric(self._y, read_only(self._raw), self._weight)
        self.history.append(loss_number(self._loss, "metric", metric, infinite=True))
        if self.history[-1] < self.history[self.best_round]:
            self.best_round = len(self.history) - 1

    def has_stalled(self, patience: int | None) -> bool:
        """Tell whether `patience` rounds have passed since the best."""
        return len(self.history) - 1 - self.best_round >= (patience or math.inf)
