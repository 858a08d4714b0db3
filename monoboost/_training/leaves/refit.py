"""Which trees are refitted in a round, and how strongly. docs/method.md gives the reasons."""

import math
from collections.abc import Callable, Iterator

from monoboost._core.leaves.options import RefitOptions
from monoboost._core.leaves.refit import Refitter
from monoboost._core.loss.gradients import Gradients
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.leaves.ensemble import Ensemble
from monoboost._typing import Array

BATCH = 3  # trees that step together, on one set of gradients
CHANCE_T_SQUARED = 8.0  # about that of the best split at a node that holds only noise
FEW_ROWS = 120  # fewer, repeats included, cannot tell chance from signal and are regularised less
LOW_NOISE = 0.03  # under this share of its peak, the fit is all but exact and regularisation fades
RELEASE = 0.2  # the share of its value that a refitted leaf gives up, for later trees to fit again
GOLDEN_RATIO_32 = 0x9E3779B9  # 2^32 over the golden ratio: its multiples spread evenly


def refit_count(params: Params, loss: Loss, is_needed: bool) -> int:
    """Return the number of older trees to refit in each round.

    It `is_needed` under a constraint, and to correct what was learned from one working set.
    """
    if params.refit is not None:
        return params.refit
    return helpful_count(loss, params.max_depth) if is_needed else 0


def refit_options(params: Params) -> RefitOptions:
    """Return the settings that a `Refitter` needs."""
    return RefitOptions(params.learning_rate, params.reg_alpha, params.reg_lambda)


def helpful_count(loss: Loss, depth: int) -> int:
    """Return as many trees as add about half to the cost of a round, if the loss gains by them."""
    if loss._renews_leaves:  # a custom renewal calls Python for every leaf
        return int(loss._renews_to_quantiles)
    if depth <= 6:
        return 3
    return 2 if depth <= 9 else 1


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

    def __init__(self, count: int, weights: RowWeights, params: Params) -> None:
        self._count = count
        self._params = params
        self._unit_weight = weights.unit_weight()
        self._size_factor = min(1.0, weights.units / FEW_ROWS)
        self._originals: list[PackedTree] = []
        self._max_hessian = 0.0
        self._max_noise = 0.0

    def admit(
        self, tree: PackedTree, refitter: Refitter, gradients: Gradients, unit: float
    ) -> None:
        """Shrink a new tree's weak splits in place, and set this round's regularisation.

        `unit` is the size of the tree's leaves over that of Newton steps.
        """
        strength = self._strength(unit * gradients.noise)
        ridge = self._params.refit_lambda
        if ridge is None:
            self._max_hessian = max(self._max_hessian, gradients.hessian)
            rate = self._params.learning_rate
            ridge = strength * automatic_ridge(self._max_hessian, self._unit_weight, rate)
        refitter.ridge = ridge
        refitter.unit = unit
        refitter.release = strength * RELEASE if ridge else 0.0
        refitter.temper(tree, self._size_factor * self._unit_weight * CHANCE_T_SQUARED)
        self._originals.append(tree)

    def _strength(self, noise: float) -> float:
        """Return a factor on the regularisation, from 0 to 1: less for few rows or little noise."""
        self._max_noise = max(self._max_noise, noise)
        fade = 1.0
        if noise < LOW_NOISE * self._max_noise:
            fade = noise / self._max_noise / LOW_NOISE
        return self._size_factor * fade * fade

    def batches(self, round_: int) -> Iterator[list[int]]:
        """Yield this round's older trees. They are evenly spaced, from a start that moves on."""
        count = min(self._count, round_)
        # Tree k is floor((k + offset) * round / count). The offset, in [0, 1), has 32 bits.
        offset = round_ * GOLDEN_RATIO_32 % 2**32
        chosen = [((k << 32) + offset) * round_ // (count << 32) for k in range(count)]
        for first in range(0, count, BATCH):
            yield chosen[first : first + BATCH]

    def revise(
        self,
        refitter: Refitter,
        ensemble: Ensemble,
        batch: list[int],
        steps: Callable[[PackedTree], Array] | None,
    ) -> list[PackedTree]:
        """Refit these trees, by these `steps` or else Newton's. Return trees of their moves."""
        trees = [ensemble.entries[t].latest for t in batch]
        originals = [self._originals[t] for t in batch]
        full_steps = None if steps is None else [steps(tree) for tree in trees]
        revised = refitter.revise(trees, originals, full_steps)
        return [ensemble.revise(t, tree) for t, tree in zip(batch, revised, strict=True)]
