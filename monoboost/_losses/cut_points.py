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
        ends = self._sums(bands, raw, 0)[1:] + self._sums(bands, raw, 1)[:-1]
        pulls = ends[:, 0].tolist()
        bends = (ends[:, 1] + self._ridge).tolist()
        widths = [high - low for low, high in pairwise(cut_points)]
        links = []
        for k, width in enumerate(widths):
            inverse = 1 / (exp(width) - 1)
            push = self._weights[k + 1] * inverse
            pulls[k], pulls[k + 1] = pulls[k] - push, pulls[k + 1] + push
            links.append(push * (1 + inverse))
        moves = _solve(bends, links, pulls)
        closing = [
            2 * (a - b) / width for (a, b), width in zip(pairwise(moves), widths, strict=True)
        ]
        excess = max(1 / rate, *map(abs, moves), *closing)
        return [cut + move / excess for cut, move in zip(cut_points, moves, strict=True)]

    def _sums(self, bands: Array, raw: Array, end: int) -> Array:
        """Return each class's gradient and hessian in the score, from one end of its band alone."""
        bands = bands.copy()
        bands[:, 1 - end] = -FAR if end else FAR
        self._gradients.set_from_loss(LossKernel("ordinal", bands=bands), self._y, raw)
        return self._gradients.by_group(self._classes, len(bands))


def _solve(bends: list[float], links: list[float], pulls: list[float]) -> list[float]:
    """Solve the tridiagonal system for the cut points' Newton step.

    Row k has -links[k - 1] and -links[k] beside its diagonal, which is bends[k] plus both links.
    """
    for k, link in enumerate(links):
        passed = link / (link + bends[k])
        bends[k + 1] += passed * bends[k]
        pulls[k + 1] += passed * pulls[k]
    moves = [pulls[-1] / bends[-1]]
    for k, link in reversed(list(enumerate(links))):
        moves.append((pulls[k] + link * moves[-1]) / (bends[k] + link))
    return moves[::-1]
