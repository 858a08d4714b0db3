"""Replacing Newton leaf values, for losses whose curvature says little."""

import numpy as np

from monoboost._core.coded import Coded
from monoboost._core.renewal import residuals_by_leaf, restore_order
from monoboost._core.statistics import mean, quantile
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array
from monoboost._losses.protocol import Loss, inherits
from monoboost._losses.regression import Quantile
from monoboost._training.objective import loss_number
from monoboost._training.rows import Rows

WITNESSES = 5  # rows that must lie as far out as a leaf's value, if that is beyond the fence


class Fence:
    """Keeps a few wild labels in a small leaf from setting its quantile.

    The fence is the central 90% of the first residuals, tripled in width. A leaf whose quantile
    is beyond it moves only as far as enough of its rows agree, so a rare group with extreme
    labels is still learned.
    """

    def __init__(self, rows: Rows, base_score: float) -> None:
        low = min(0.0, quantile(rows.y, rows.weight, 0.05) - base_score)
        high = max(0.0, quantile(rows.y, rows.weight, 0.95) - base_score)
        self._low, self._high = low - (high - low), high + (high - low)
        self._support = float(WITNESSES)
        if rows.weight is not None:
            self._support *= min(1.0, mean(rows.weight, None))

    def limit(self, value: float, residual: Array, weight: Array) -> float:
        """Return a leaf's value, drawn back if it is beyond the fence on too few rows."""
        if value > self._high:
            return min(value, max(0.0, self._reach(residual, weight)))
        if value < self._low:
            return max(value, min(0.0, -self._reach(-residual, weight)))
        return value

    def _reach(self, residual: Array, weight: Array) -> float:
        """Return the greatest residual that enough weight, from two rows or more, attains."""
        order = np.lexsort((weight, -residual))
        place = max(1, int(np.searchsorted(np.cumsum(weight[order]), self._support)))
        return float(residual[order[place]]) if place < len(order) else -np.inf


class Renewal:
    """Sets each leaf to what the loss makes of its residuals, and restores the leaves' order."""

    def __init__(
        self, loss: Loss, rows: Rows, coded: Coded, directions: Array, base_score: float
    ) -> None:
        self._loss, self._rows, self._coded, self._directions = loss, rows, coded, directions
        self._fence = Fence(rows, base_score) if inherits(loss, "renew_leaf", Quantile) else None

    def renew(self, grown: PackedTree, raw: Array, sample: Array | None, rate: float) -> float:
        """Renew the tree in place, from the rows that it was grown on.

        Returns how many times larger its leaves became, on average.
        """
        tree = grown.nodes
        before = _size(tree)
        leaves, rows = self._coded.find_leaves(grown), self._rows
        residuals, weights, ends = residuals_by_leaf(
            leaves, len(tree), sample, rows.y, raw, rows.weight
        )
        bounds, values = [0, *ends.tolist()], tree["value"]
        for leaf in np.flatnonzero(tree["left"] < 0).tolist():
            own = slice(bounds[leaf], bounds[leaf + 1])
            value = self._loss.renew_leaf(residuals[own], weights[own])
            value = loss_number(self._loss, "renew_leaf", value)
            if self._fence is not None:
                value = self._fence.limit(value, residuals[own], weights[own])
            values[leaf] = rate * value + 0.0
        restore_order(tree, self._directions)
        return _size(tree) / before if before else 0.0


def _size(tree: Array) -> float:
    return mean(np.abs(tree["value"]), np.where(tree["left"] < 0, tree["cover"], 0))
