"""Growing and refitting on a sample of the rows, drawn by gradient. docs/method.md explains it."""

import math
from typing import NamedTuple

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.binning.subsets import take_rows
from monoboost._core.loss.gradients import Gradients
from monoboost._core.loss.importance import GRADE_SQUARES, Importance
from monoboost._core.numeric.statistics import RowWeights, mean
from monoboost._core.predict.binned_scores import add_many_trees
from monoboost._core.runtime.collective import allgather, alone, is_distributed
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._data.targets.targets import Targets
from monoboost._losses.bound import BoundLoss
from monoboost._training.sampling.size import Budget
from monoboost._training.sampling.tickets import TICKETS, TURN, row_tickets
from monoboost._training.setup.binner import BinnedDataset
from monoboost._typing import Array

IMPORTANCES = np.sqrt(GRADE_SQUARES)


class ActiveRows(NamedTuple):
    """The rows that trees grow on: all of them, or a working set.

    Attributes
    ----------
    data
        In a working set, each weight has been divided by the probability of its row's draw.
    raw
        Their latest scores, with a row for each output.
    tickets
        In a working set, a random uint32 for each row, which follows from its contents.
    """

    data: BinnedDataset
    raw: Array
    weights: RowWeights
    tickets: Array | None = None


class Part(NamedTuple):
    """One worker's drawn rows, as plain arrays."""

    bins: Array
    targets: Targets
    raw: Array
    probabilities: Array
    tickets: Array


class WorkingSets:
    """Keeps the scores of all the rows, and draws working sets from them.

    Attributes
    ----------
    first_draw
        This worker's part of the first working set, which can stand in for all its rows.
    """

    def __init__(self, every_row: ActiveRows, budget: Budget, seed: int) -> None:
        data = every_row.data
        self._every_row = every_row
        self._budget = budget
        self._tickets = row_tickets(data, seed)
        self._n_draws = 0
        self._scored: list[list[PackedTree]] = [[] for _ in every_row.raw]
        self._gradients = Gradients(data.n_rows, every_row.weights, False, data.matrix.pool)
        self._gradients.finds_noise = True
        self._importance = Importance(data.n_rows, data.matrix.pool)
        self._unit_weight = every_row.weights.unit_weight()
        weight = data.targets.weight
        self._mean_weight = 1.0 if weight is None else mean(weight, None)
        self.first_draw: BinnedDataset | None = None

    def is_due(self, rounds_run: int) -> bool:
        """Tell whether the last set has been kept for long enough."""
        return rounds_run == self._n_draws * self._budget.rounds

    def catch_up(self, latest: list[list[PackedTree]]) -> Array:
        """Return the scores of all the rows, given each output's trees as they are now."""
        raw = self._every_row.raw
        for output, trees in enumerate(latest):
            scored = self._scored[output]
            # However often a tree has been refitted meanwhile, it moves the scores only once.
            moves = [
                tree.combined(1, before, -1)
                for tree, before in zip(trees, scored, strict=False)
                if tree is not before
            ]
            add_many_trees(self._every_row.data.matrix, moves + trees[len(scored) :], raw[output])
        self._scored = latest
        return raw

    def draw(
        self, round_: int, bound_loss: BoundLoss, latest: list[list[PackedTree]]
    ) -> ActiveRows:
        """Return a new working set, or all the rows once a set would no longer pay.

        On a cluster, every worker gets the whole of a set.
        """
        data = self._every_row.data
        raw = self.catch_up(latest)
        bound_loss = bound_loss.on(data.targets)
        bound_loss.refresh(raw)
        hessian = math.inf  # the least of the outputs'
        for output in range(len(raw)):
            bound_loss.load(self._gradients, output)
            self._importance.add(self._gradients, output == 0, self._mean_weight)
            hessian = min(hessian, self._gradients.hessian)
        counts = self._importance.grade_counts()
        size = self._budget.size(round_, efficiency(counts), hessian, self._unit_weight)
        if not self._budget.pays(size):
            return self._every_row
        limits = np.ceil(TICKETS * draw_probabilities(counts, size)).astype(np.int64)
        by_grade = limits / TICKETS

        # Each draw turns the wheel of tickets on, so that over a few every row has its share.
        rows, grades = self._importance.draw(self._tickets, self._n_draws * TURN % TICKETS, limits)
        self._n_draws += 1
        probabilities = by_grade[grades]
        targets = data.targets.take(rows)
        weight = 1 / probabilities if targets.weight is None else targets.weight / probabilities
        drawn = BinnedDataset(take_rows(data.matrix, rows), targets._replace(weight=weight))
        if self.first_draw is None:
            prior_scores = None if data.prior_scores is None else data.prior_scores.take(rows, 1)
            self.first_draw = drawn._replace(prior_scores=prior_scores)

        raw = raw.take(rows, axis=1)
        tickets = self._tickets[rows]
        if is_distributed():
            part = Part(drawn.matrix.array(), drawn.targets, raw, probabilities, tickets)
            bins, targets, raw, probabilities, tickets = joined(allgather(part), data.matrix)
            matrix = BinnedMatrix.over(bins, len(tickets), data.matrix.mapper, data.matrix.pool)
            drawn = BinnedDataset(matrix, targets)
        assert drawn.targets.weight is not None
        unit_weight = self._unit_weight * variance_factor(counts, by_grade)
        with alone():
            weights = RowWeights.of_sample(drawn.targets.weight, probabilities, unit_weight)
        return ActiveRows(drawn, raw, weights, tickets)


def joined(parts: list[Part], matrix: BinnedMatrix) -> Part:
    """Return the workers' parts end to end. Nothing that follows depends on their order."""
    return Part(
        bins=BinnedMatrix.side_by_side(matrix.mapper, [part.bins for part in parts]),
        targets=Targets.joined([part.targets for part in parts]),
        raw=np.concatenate([part.raw for part in parts], axis=1),
        probabilities=np.concatenate([part.probabilities for part in parts]),
        tickets=np.concatenate([part.tickets for part in parts]),
    )


# These take the number of rows in each grade. They add by cumsum or fsum, whose rounding is the
# same on every CPU.


def efficiency(counts: Array) -> float:
    """Return how many rows of a uniform draw one of this draw is worth: mean(s^2) / mean(s)^2."""
    importance = math.fsum(counts * IMPORTANCES)
    return int(counts.sum()) * math.fsum(counts * GRADE_SQUARES) / (importance * importance)


def draw_probabilities(counts: Array, size: float) -> Array:
    """Return p = min(1, c * s) for each grade, where c gives the expected size."""
    n_rows = counts.sum()
    importance_up_to = np.cumsum(counts * IMPORTANCES)
    # If the grades above k are certain to be drawn, the rest share what is left of the size. The
    # right k is the one that gives the greatest c.
    rows_above = n_rows - np.cumsum(counts)
    held = counts > 0
    factor = ((size - rows_above[held]) / importance_up_to[held]).max()
    return np.asarray(np.minimum(1, factor * IMPORTANCES))


def variance_factor(counts: Array, probabilities: Array) -> float:
    """Return by how much sampling multiplies the variance of a sum of gradients."""
    squares = counts * GRADE_SQUARES
    return math.fsum(squares / probabilities) / math.fsum(squares)
