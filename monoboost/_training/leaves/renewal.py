"""Replacing Newton leaf values, for losses whose curvature says little."""

import numpy as np

from monoboost._core.leaves.renewal import restore_order
from monoboost._core.leaves.residuals import Residuals
from monoboost._core.numeric.statistics import mean, quantile
from monoboost._core.runtime.collective import allgather, alone, is_distributed
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._data.targets.targets import Targets
from monoboost._losses.protocol import Loss
from monoboost._losses.results import loss_number
from monoboost._typing import Array

MIN_SUPPORT = 5  # rows that must lie as far out as a leaf's value, if that is beyond the fence


class Fence:
    """Keeps a few wild labels in a small leaf from setting its quantile.

    The fence is the central 90% of the first residuals, tripled in width. A leaf whose quantile
    is beyond it moves only as far as enough of its rows agree, so a rare group with extreme
    labels is still learned.
    """

    def __init__(self, targets: Targets, base_score: float) -> None:
        y = targets.y if targets.offset is None else targets.y - targets.offset
        low = min(0.0, quantile(y, targets.weight, 0.05) - base_score)
        high = max(0.0, quantile(y, targets.weight, 0.95) - base_score)
        self._low = low - (high - low)
        self._high = high + (high - low)
        self._support = float(MIN_SUPPORT)
        if targets.weight is not None:
            self._support *= min(1.0, mean(targets.weight, None))

    def limit(self, values: Array, residuals: Residuals) -> None:
        """Draw back each leaf's value that is beyond the fence on too few rows."""
        for leaf in np.flatnonzero((values > self._high) | (values < self._low)).tolist():
            sign = np.sign(values[leaf])
            residual, weight = residuals.of(leaf)
            reach = max(0.0, self._reach(sign * residual, weight))
            values[leaf] = sign * min(abs(values[leaf]), reach)

    def _reach(self, residual: Array, weight: Array) -> float:
        """Return the greatest residual that enough weight, from two rows or more, attains."""
        residual, weight, place = self._greatest(residual, weight)
        if is_distributed():
            residuals, weights = zip(*allgather((residual, weight)), strict=True)
            residual, _, place = self._greatest(np.concatenate(residuals), np.concatenate(weights))
        return float(residual[place]) if place < len(residual) else -np.inf

    def _greatest(self, residual: Array, weight: Array) -> tuple[Array, Array, int]:
        """Return the greatest residuals with their weights, up to the place that has support."""
        order = np.lexsort((weight, -residual))
        place = max(1, int(np.searchsorted(np.cumsum(weight[order]), self._support)))
        return residual[order[: place + 1]], weight[order[: place + 1]], place


class Renewal:
    """Sets each leaf to what the loss makes of its residuals, and restores the leaves' order."""

    def __init__(self, loss: Loss, targets: Targets, directions: Array, base_score: float) -> None:
        self._loss = loss
        self._directions = directions
        self._fence = Fence(targets, base_score) if loss._renews_to_quantiles else None

    def renew(self, tree: PackedTree, residuals: Residuals, rate: float) -> None:
        """Renew the tree in place, from the residuals of the rows that it was grown on."""
        tree.nodes["value"] = rate * self.steps(tree, residuals) + 0.0
        restore_order(tree, self._directions)

    def steps(self, tree: PackedTree, residuals: Residuals) -> Array:
        """Return what the loss would add to each leaf, once `residuals` has grouped by them."""
        loss = self._loss
        if self._fence is not None:
            values = residuals.quantiles(loss._quantiles[0])
            self._fence.limit(values, residuals)
        else:
            values = np.zeros(len(tree.nodes))
            for leaf in np.flatnonzero(tree.nodes["left"] < 0).tolist():
                values[leaf] = loss_number(loss, "renew_leaf", loss.renew_leaf(*residuals.of(leaf)))
        return values


def leaf_size(tree: PackedTree) -> float:
    """Return the mean size of the leaves' values, by cover."""
    nodes = tree.nodes
    with alone():  # every worker has the same tree
        return mean(np.abs(nodes["value"]), np.where(nodes["left"] < 0, nodes["cover"], 0))
