"""Labelled rows, checked and ready to train or validate on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monoboost._core.columns import Columns
from monoboost._data.arrays import Array
from monoboost._data.labels import per_row, read_only, refuse_rows
from monoboost._losses.compiled import CompiledLoss
from monoboost._losses.protocol import Loss

MOST_ROWS = 2**31 - 1
LEAST_SCALE = 1e-270  # below it, no double can scale the gradients up to full integers


@dataclass(frozen=True)
class Rows:
    """Features, finite labels and positive weights. A weight of None stands for all ones."""

    columns: Columns
    y: Array
    weight: Array | None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> "Rows":
        """Return these rows only. The features are not copied."""
        weight = None if self.weight is None else read_only(self.weight[rows])
        return Rows(self.columns.take(rows), read_only(self.y[rows]), weight)

    def weight_array(self) -> Array:
        """Return the weights as a loss takes them."""
        return read_only(np.ones(len(self))) if self.weight is None else self.weight


def dropped_rows(weight: Any, n_rows: int) -> Array | None:
    """Mark the rows of weight 0, if there are any."""
    dropped = None if weight is None or n_rows == 0 else per_row(weight, "weight", n_rows) == 0
    return dropped if dropped is not None and dropped.any() else None


def checked_rows(columns: Columns, y: Any, weight: Any, loss: Loss) -> Rows:
    """Return the rows of positive weight. Messages number rows as the caller does."""
    n_rows = columns.n_rows
    if n_rows == 0:
        raise ValueError("X is empty: it has no rows")
    if n_rows > MOST_ROWS:
        raise ValueError(f"X has {n_rows} rows, and the limit is {MOST_ROWS}")
    rows, kept = Rows(columns, per_row(y, "y", n_rows), None), None
    if weight is not None:
        weight = per_row(weight, "weight", n_rows)
        bad = ~np.isfinite(weight) | (weight < 0)
        refuse_rows(bad, weight, None, "weight", "weights must be finite and not negative")
        if not weight.any():
            raise ValueError(f"every weight is zero, from row 0 to row {n_rows - 1}")
        rows = Rows(columns, rows.y, weight)
        if not weight.all():
            kept = np.flatnonzero(weight)
            rows = rows.take(kept)
    refuse_rows(~np.isfinite(rows.y), rows.y, kept, "y", "labels must be finite")
    label = float(max(rows.y.max(), -rows.y.min())) or 1.0
    heaviest = 1.0 if rows.weight is None else float(rows.weight.max())
    if min(label, heaviest, label * heaviest) < LEAST_SCALE:
        raise ValueError(
            f"the largest label ({label:g}), the largest weight ({heaviest:g}) and their product "
            f"must be at least {LEAST_SCALE:g}; scale them up"
        )
    if isinstance(loss, CompiledLoss):
        loss._check_labels(rows.y, kept)
    loss.validate(rows.y)
    return rows
