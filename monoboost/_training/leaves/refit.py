"""Which trees are refitted in a round, and how strongly. docs/method.md gives the reasons."""

import math
from collections.abc import Callable, Iterator

from monoboost._core.leaves.refit import Refitter
from monoboost._core.loss.gradients import Gradients
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.leaves.ensemble import Ensemble
from monoboost._typing import Array

BATCH = 3  # trees that step together, on one set of gradients
CHANCE = 8.0  # about the squared t of the best split at a node that holds only noise
FEW_ROWS = 120  # fewer, repeats included, cannot tell chance from signal and are regularised less
QUIET = 0.03  # under this share of the first noise, the data are all but exact and the pull fades
RELEASE = 0.2  # the share of its value that a revised leaf hands back
GOLDEN = 0x9E3779B9  # 2^32 over the golden ratio: its multiples spread evenly


def refit_count(params: Params, loss: Loss, monotone: tuple[int, ...]) -> int:
    """Return the number of older trees to refit in each round."""
    if params.refit is not None:
        return params.refit
    return helpful_count(loss, params.max_depth) if any(monotone) else 0


def helpful_count(loss: Loss, depth: int) -> int:
    """Return as many trees as add about half to the cost of a round, if the loss gains by them."""
    if loss._renews_leaves:  # a custom renewal calls Python for every leaf
        return int(loss._renews_to_quantiles)
    return 3 if depth <= 6 else 2 if depth <= 9 else 1


def averaging_rate(rate: float) -> float:
    """Return the share of the refit's moves that reaches the model in each round."""
    return min(1.0, 1.5 * max(rate, 0.1))


def automatic_ridge(hessian: float, unit_weight: float, rate: float) -> float:
    """Return the ridge for a table with this summed hessian, and this weight to an observation.

    The second term takes over where large whole weights overstate how much the table knows.
    """
    return (0.9 * math.sqrt(hessian) * math.sqrt(unit_weight) + 0.009 * hessian) / rate


class Refit:
    """Keeps each tree as it first was, and has the older ones fitted again."""

    def __init__(self, refitter: Refitter, count: int, weights: RowWeights, params: Params) -> None:
        self._refitter = refitter
        self._count = count
        self._params = params
        self._unit_weight = weights.unit_weight()
        self._size = min(1.0, weights.units / FEW_ROWS)
        self._firsts: list[PackedTree] = []
        self._hessian = self._noise = 0.0  # the greatest so far

    def admit(self, tree: PackedTree, gradients: Gradients, unit: float) -> None:
        """Temper a new tree in place. `unit` is its leaves' size over that of Newton's."""
        refitter, ridge = self._refitter, self._params.refit_lambda
        pull = self._pull(unit * gradients.noise)
        if ridge is None:
            self._hessian = max(self._hessian, gradients.hessian)
            ridge = pull * automatic_ridge(
                self._hessian, self._unit_weight, self._params.learning_rate
            )
        refitter.ridge = ridge
        refitter.unit = unit
        refitter.release = pull * RELEASE if ridge else 0.0
        refitter.temper(tree, self._size * self._unit_weight * CHANCE)
        self._firsts.append(tree)

    def _pull(self, noise: float) -> float:
        """Return how hard to pull leaves away from the data, from 0 to 1."""
        self._noise = max(self._noise, noise)
        fade = noise / self._noise / QUIET if noise < QUIET * self._noise else 1.0
        return self._size * fade * fade

    def batches(self, round_: int) -> Iterator[list[int]]:
        """Yield this round's older trees. They are evenly spaced, from a start that moves on."""
        count = min(self._count, round_)
        start = round_ * GOLDEN % 2**32
        chosen = [((k << 32) + start) * round_ // (count << 32) for k in range(count)]
        for first in range(0, count, BATCH):
            yield chosen[first : first + BATCH]

    def revise(
        self, ensemble: Ensemble, batch: list[int], steps: Callable[[PackedTree], Array] | None
    ) -> list[PackedTree]:
        """Refit these trees, by these `steps` or else Newton's. Return trees of their moves."""
        trees = [ensemble.entries[t].latest for t in batch]
        revised = self._refitter.revise(
            trees,
            [self._firsts[t] for t in batch],
            None if steps is None else list(map(steps, trees)),
        )
        return [ensemble.revise(t, tree) for t, tree in zip(batch, revised, strict=True)]
