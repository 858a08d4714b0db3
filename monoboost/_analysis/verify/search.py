"""Branch and bound over the whole ensemble, for a feature that some single tree breaks.

A prediction is monotone if it is so across each threshold. Across one, only the trees that split
there change, and the sum of their least changes in a region bounds the change of the score.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from monoboost._analysis.verify.findings import Finding
from monoboost._analysis.verify.witness import Witnesses
from monoboost._core.verify.regions import Region
from monoboost._core.verify.violation_bounds import ViolationBounds
from monoboost._model.model import Model
from monoboost._model.state import ModelState
from monoboost._typing import Array

FIRST_BUDGET = 300  # regions for each threshold, before the next gets its turn


class Crossing(NamedTuple):
    """One output's splits at one threshold, and the (low, high) of the values on either side."""

    splits: Array
    cells: Array
    doubted: bool = False  # whether it has a region in which the trees' changes settle nothing


class ViolationSearch:
    """Settles the features of one model."""

    def __init__(self, model: Model, region: Region, steps: ViolationBounds) -> None:
        self._region = region
        self._steps = steps
        self._witnesses = Witnesses(model, region)
        trees = model._state.trees
        self._margin = _rounding_margin(model._state)
        self._features = trees.nodes["feature"].copy()
        self._gaps = region.gaps()
        self._outputs = trees.tree_of() % np.size(model.base_score)

    def settle(self, falling: list[int], direction: int, deadline: float) -> Finding:
        """Return the verdict on a feature, from its splits across which a single tree falls."""
        waiting = self._steps_at(falling, direction, deadline)
        budget = FIRST_BUDGET
        while waiting and time.monotonic() < deadline:
            unsettled = []
            for step in waiting:
                outcome = self._search(step, direction, budget, deadline)
                if isinstance(outcome, Finding):
                    return outcome
                unsettled += [] if outcome is None else [outcome]
            waiting = unsettled
            budget = 4 * budget
        if waiting:
            return Finding(
                "undecided", direction, "some trees break it, and time ran out on their sum"
            )
        return Finding(
            "proved", direction, "some trees break it, but others always make up for them"
        )

    def _steps_at(self, falling: list[int], direction: int, deadline: float) -> list[Crossing]:
        """Return the steps of these splits, with those that may fall furthest first."""
        feature = int(self._features[falling[0]])
        low, high, _ = self._region.holds(feature)
        gaps = self._gaps
        on_feature = np.flatnonzero(
            (self._features == feature) & (low <= gaps[:, 0]) & (gaps[:, 1] <= high)
        )
        belows = np.unique(gaps[on_feature, 0])
        aboves = np.unique(gaps[on_feature, 1])
        cells = np.column_stack([[low, *aboves], [*belows, high]])
        keys = belows.searchsorted(gaps[on_feature, 0]) + len(belows) * self._outputs[on_feature]
        order = keys.argsort(kind="stable")
        steps = []
        bounds = []
        for key in np.unique(keys[on_feature.searchsorted(falling)]).tolist():
            splits = on_feature[order[slice(*keys.searchsorted([key, key + 1], sorter=order))]]
            steps.append(Crossing(splits, cells[key % len(belows) :][:2]))
            self._steps.focus(splits, direction)
            bounds.append(self._steps.bound()[0] if time.monotonic() < deadline else 0)
        return [steps[k] for k in np.argsort(bounds, kind="stable")]

    def _search(
        self, step: Crossing, direction: int, budget: int, deadline: float
    ) -> Finding | Crossing | None:
        """Return a violation; None if there is none; or the step, if it needs another turn.

        Rounding, sorting or clipping can make a prediction move otherwise than the exact sum. So
        a doubted step's regions are cut up until every tree is constant in them.
        """
        self._steps.focus(step.splits, direction)
        feature = int(self._features[step.splits[0]])
        path = _Path(self._region)
        doubted = False
        try:
            for _ in range(budget):
                if time.monotonic() > deadline:
                    break
                total, falls, choice = self._steps.bound()
                if not falls or total >= self._margin:
                    choice = None
                elif choice is None and not (
                    step.doubted and (choice := self._steps.undecided_split())
                ):
                    rows = self._witnesses.rows(feature, step.cells)
                    if self._witnesses.fall(rows, direction):
                        return self._witnesses.finding(rows, feature, direction)
                    doubted = not step.doubted
                if not path.advance(choice):
                    return step._replace(doubted=True) if doubted else None
            return step
        finally:
            path.leave()


class _Path:
    """A depth-first walk through the halves of a region."""

    def __init__(self, region: Region) -> None:
        self._region = region
        self._untried: list[tuple[int, int] | None] = []

    def advance(self, choice: tuple[int, int] | None) -> bool:
        """Enter this side of a split; with None, the next untried side. False if there is none."""
        other = None if choice is None else (choice[0], 1 - choice[1])
        while choice is None and self._untried:
            self._region.widen()
            choice = self._untried.pop()
        if choice is not None:
            self._region.narrow(*choice)
            self._untried.append(other)
        return choice is not None

    def leave(self) -> None:
        """Restore the whole region."""
        for _ in self._untried:
            self._region.widen()


def _rounding_margin(state: ModelState) -> float:
    """Return a rise in the exact sum that no rounding can turn into a fall; 0 if none occurs."""
    trees = state.trees
    bases = np.abs(np.ravel(state.base_score))
    sizes = np.abs(trees.nodes["value"])
    with np.errstate(over="ignore"):
        reach = 4 * (np.maximum.reduceat(sizes, trees.starts[:-1]).sum() + bases.max())
    if not reach < math.inf:
        return math.nan
    exact = not np.fmod(np.append(sizes, bases), math.ulp(reach)).any()
    return 0.0 if exact else 4 * len(trees.starts) * math.ulp(reach)
