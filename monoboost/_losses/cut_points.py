"""One Newton step on the ordinal loss's cut points.

A row's loss is a logistic loss at each end of its class's band, less log(1 - exp(-width)). So the
hessian in the cut points is tridiagonal, and sums by class are all that it needs.
"""

from itertools import pairwise

import numpy as np

from monoboost._core.loss.gradients import Gradients
from monoboost._core.loss.losses import LossKernel, exp
from monoboost._losses.links import FAR
from monoboost._typing import Array

LOWER = 0  # the columns of `bands`
UPPER = 1
DAMPING = 0.1  # of the lightest class's weight; also what a class without rows is taken to weigh


class CutPoints:
    """Fits the cut points to some rows, whose weights are those of `gradients`."""

    def __init__(self, y: Array, gradients: Gradients, n_classes: int) -> None:
        self._y = y
        self._classes = y.astype(np.int32)
        self._gradients = gradients
        gradients.set_from_arrays(np.zeros(len(y)), None)
        weights = gradients.by_group(self._classes, n_classes)[:, 1]
        self._ridge = DAMPING * weights[weights > 0].min()
        self._weights: list[float] = np.maximum(weights, self._ridge).tolist()

    def step(self, bands: Array, raw: Array, rate: float) -> list[float]:
        """Return better cut points, given each class's lower and upper one.

        No cut point moves by more than 1, and no band loses more than half of its width.
        """
        cut_points = bands[1:, 0].tolist()
        # A cut point is the lower end of one class's band, and the upper end of the one before.
        sums = self._sums(bands, raw, LOWER)[1:] + self._sums(bands, raw, UPPER)[:-1]
        # The loss depends on raw - cut, so these are minus the gradients in the cut points.
        descents = sums[:, 0].tolist()
        hessians = (sums[:, 1] + self._ridge).tolist()

        # The term -log(1 - exp(-width)) pushes a band's two ends apart, and couples them.
        widths = [high - low for low, high in pairwise(cut_points)]
        couplings = []
        for k, width in enumerate(widths):
            inverse = 1 / (exp(width) - 1)
            push = self._weights[k + 1] * inverse
            descents[k] -= push
            descents[k + 1] += push
            couplings.append(push * (1 + inverse))
        moves = _solve(hessians, couplings, descents)

        # One factor scales all the moves down, to the rate and to both limits.
        divisor = max(1 / rate, *map(abs, moves))
        for (lower_move, upper_move), width in zip(pairwise(moves), widths, strict=True):
            divisor = max(divisor, 2 * (lower_move - upper_move) / width)
        return [cut + move / divisor for cut, move in zip(cut_points, moves, strict=True)]

    def _sums(self, bands: Array, raw: Array, end: int) -> Array:
        """Return each class's gradient and hessian in the score, from one end of its band alone."""
        bands = bands.copy()
        if end == LOWER:
            bands[:, UPPER] = FAR
        else:
            bands[:, LOWER] = -FAR
        self._gradients.set_from_loss(LossKernel("ordinal", bands=bands), self._y, raw)
        return self._gradients.by_group(self._classes, len(bands))


def _solve(hessians: list[float], couplings: list[float], descents: list[float]) -> list[float]:
    """Solve the tridiagonal system for the cut points' Newton step, by the Thomas algorithm.

    Row k has -couplings[k - 1] and -couplings[k] beside its diagonal, which is hessians[k] plus
    both of those couplings. The elimination only adds, so nothing cancels.
    """
    for k, coupling in enumerate(couplings):
        carried = coupling / (coupling + hessians[k])
        hessians[k + 1] += carried * hessians[k]
        descents[k + 1] += carried * descents[k]
    moves = [descents[-1] / hessians[-1]]
    for k, coupling in reversed(list(enumerate(couplings))):
        moves.append((descents[k] + coupling * moves[-1]) / (hessians[k] + coupling))
    return moves[::-1]
