"""Branch and bound over the whole ensemble, for a feature that some single tree breaks.

A prediction is monotone in a feature if it is so across each of that feature's thresholds. Across
one threshold, only the trees that split there change. So for every input in a region,

    change of the score >= sum over those trees of the tree's least change in the region

with changes signed so that a fall is a violation. A region whose bound is not negative is safe. Any
other is halved at a split on another feature, until the bound is exact and gives a counterexample.
"""

import math
import time
from typing import NamedTuple, TypeAlias

import numpy as np

from monoboost._analysis.verify.findings import Finding
from monoboost._analysis.verify.witness import Witnesses
from monoboost._core.verify.regions import Region
from monoboost._core.verify.violation_bounds import ViolationBounds
from monoboost._model.model import Model
from monoboost._model.state import ModelState
from monoboost._typing import Array

FIRST_BUDGET = 300  # regions for each crossing, before the next gets its turn
BUDGET_GROWTH = 4  # from one turn to the next

Branch: TypeAlias = tuple[int, int]  # a split's node, and a side of it: 0 is left and 1 is right


class Crossing(NamedTuple):
    """A feature's move across one threshold, as it changes one output.

    Attributes
    ----------
    splits
        The nodes of all that output's splits at the threshold.
    intervals
        The (low, high) of the feature's values just below the threshold, and of those just above.
    is_exhaustive
        Whether to halve its regions until every tree of the model is constant in them. Rounding,
        sorting or clipping can make a prediction move otherwise than the exact sum of the trees'
        changes, and then only predicting can settle a region.
    """

    splits: Array
    intervals: Array
    is_exhaustive: bool = False


class ViolationSearch:
    """Searches one model for two inputs whose predictions break a direction."""

    def __init__(self, model: Model, region: Region, bounds: ViolationBounds) -> None:
        trees = model._state.trees
        self._region = region
        self._bounds = bounds
        self._witnesses = Witnesses(model, region)
        self._margin = _rounding_margin(model._state)
        # These have an entry for each node.
        self._features = trees.nodes["feature"].copy()
        self._gaps = region.gaps()
        self._outputs = trees.tree_of() % np.size(model.base_score)

    def settle(self, falling: list[int], direction: int, deadline: float) -> Finding:
        """Return the verdict on a feature, from its splits across which a single tree falls."""
        waiting = self._crossings(falling, direction, deadline)
        # The crossings take turns, so that one which is hard to prove cannot hide an easy
        # violation at another.
        budget = FIRST_BUDGET
        while waiting and time.monotonic() < deadline:
            unsettled = []
            for crossing in waiting:
                outcome = self._search(crossing, direction, budget, deadline)
                if isinstance(outcome, Finding):
                    return outcome
                if outcome is not None:
                    unsettled.append(outcome)
            waiting = unsettled
            budget *= BUDGET_GROWTH
        if waiting:
            reason = "some trees break it, and time ran out on their sum"
            return Finding("undecided", direction, reason)
        return Finding(
            "proved", direction, "some trees break it, but others always make up for them"
        )

    def _crossings(self, falling: list[int], direction: int, deadline: float) -> list[Crossing]:
        """Return the crossings of these splits, with those that may fall furthest first."""
        feature = int(self._features[falling[0]])
        low, high, _ = self._region.holds(feature)
        value_below, value_above = self._gaps.T  # the ordinary values beside each threshold
        is_in_range = (low <= value_below) & (value_above <= high)
        nodes = np.flatnonzero((self._features == feature) & is_in_range)

        # The thresholds cut the feature's range into intervals. Threshold k lies between
        # intervals k and k + 1.
        ends = np.unique(value_below[nodes])
        starts = np.unique(value_above[nodes])
        intervals = np.column_stack([[low, *starts], [*ends, high]])
        n_thresholds = len(ends)

        # The splits of one crossing share a key, made of their threshold and their output.
        keys = ends.searchsorted(value_below[nodes]) + n_thresholds * self._outputs[nodes]
        by_key = keys.argsort(kind="stable")
        falling_keys = np.unique(keys[nodes.searchsorted(falling)])

        crossings = []
        least_changes = []
        for key in falling_keys.tolist():
            first, stop = keys.searchsorted([key, key + 1], sorter=by_key)
            splits = nodes[by_key[first:stop]]
            threshold = key % n_thresholds
            crossings.append(Crossing(splits, intervals[threshold : threshold + 2]))
            least_change = 0.0
            if time.monotonic() < deadline:
                self._bounds.focus(splits, direction)
                least_change, _, _ = self._bounds.bound()
            least_changes.append(least_change)
        return [crossings[k] for k in np.argsort(least_changes, kind="stable")]

    def _search(
        self, crossing: Crossing, direction: int, budget: int, deadline: float
    ) -> Finding | Crossing | None:
        """Return a violation; None if there is none; or the crossing, if it needs another turn."""
        self._bounds.focus(crossing.splits, direction)
        feature = int(self._features[crossing.splits[0]])
        walk = _RegionWalk(self._region)
        needs_exhaustive_turn = False
        try:
            for _ in range(budget):
                if time.monotonic() > deadline:
                    break
                least_change, any_tree_falls, branch = self._bounds.bound()
                is_safe = not any_tree_falls or least_change >= self._margin
                if is_safe:
                    branch = None
                elif branch is None and crossing.is_exhaustive:
                    branch = self._bounds.undecided_split()

                if branch is None and not is_safe:
                    # The bound is exact here, so any input of the region should show the fall.
                    rows = self._witnesses.rows(feature, crossing.intervals)
                    if self._witnesses.violation(rows, direction):
                        return self._witnesses.finding(rows, feature, direction)
                    # This one does not, but another might round otherwise.
                    needs_exhaustive_turn = not crossing.is_exhaustive

                if branch is not None:
                    walk.descend(branch)
                elif not walk.backtrack():
                    return crossing._replace(is_exhaustive=True) if needs_exhaustive_turn else None
            return crossing
        finally:
            walk.restore()


class _RegionWalk:
    """A depth-first walk through the halves of a region."""

    def __init__(self, region: Region) -> None:
        self._region = region
        # For each narrowing that is in force, the other side of its split; None once that is tried.
        self._untried: list[Branch | None] = []

    def descend(self, branch: Branch) -> None:
        """Narrow the region to one side of a split, and remember the other side for later."""
        node, side = branch
        self._region.narrow(node, side)
        self._untried.append((node, 1 - side))

    def backtrack(self) -> bool:
        """Move to the deepest side that is still untried. Return False if there is none."""
        while self._untried:
            self._region.widen()
            branch = self._untried.pop()
            if branch is not None:
                self._region.narrow(*branch)
                self._untried.append(None)
                return True
        return False

    def restore(self) -> None:
        """Undo every narrowing."""
        for _ in self._untried:
            self._region.widen()


def _rounding_margin(state: ModelState) -> float:
    """Return a rise in the exact sum of the trees that no rounding can turn into a fall.

    It is 0 if the sums are never rounded. If they may overflow it is NaN, which no rise reaches.
    """
    trees = state.trees
    base_sizes = np.abs(np.ravel(state.base_score))
    leaf_sizes = np.abs(trees.nodes["value"])
    largest_leaves = np.maximum.reduceat(leaf_sizes, trees.starts[:-1])  # of each tree
    with np.errstate(over="ignore"):
        # No partial sum, and no difference of two, is as large as this.
        limit = 4 * (largest_leaves.sum() + base_sizes.max())
    if not limit < math.inf:
        return math.nan
    spacing = math.ulp(limit)
    remainders = np.fmod(np.append(leaf_sizes, base_sizes), spacing)
    if not remainders.any():  # multiples of the spacing add exactly
        return 0.0
    # Each addition errs by less than the spacing, in both rows' scores and in the bound itself.
    n_terms = len(trees.starts)  # the trees and the base score
    return 4 * n_terms * spacing
