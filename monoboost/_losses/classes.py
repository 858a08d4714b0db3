"""Losses for several classes. Their labels are the classes' positions: 0, 1, 2 and so on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from monoboost._checks import real_number
from monoboost._core.loss.losses import LossKernel, exps, log, logs, sigmoids, softmax
from monoboost._core.numeric.statistics import mean
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._losses.compiled import CompiledLoss, floats, weights
from monoboost._losses.logistic import MIN_SHARE
from monoboost._losses.protocol import Floats

MIN_GAP = 1e-9  # between two cut points
FAR = 1e300  # the cut point beyond an end class


def class_shares(y: Floats, weight: Floats | None, count: int) -> list[float]:
    """Return each class's share of the weight."""
    return [max(mean(floats(y == k), weights(weight)), MIN_SHARE) for k in range(count)]


class Softmax(CompiledLoss):
    """For unordered classes: a raw score and a probability for each. Its metric is the log loss."""

    name = "softmax"

    def init_score(self, y: Floats, weight: Floats | None = None) -> Any:
        return tuple(map(log, class_shares(y, weight, int(np.max(y)) + 1)))

    def grad_hess(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        shares = self.transform(raw)
        return shares - np.equal.outer(y, np.arange(raw.shape[1])), shares * (1 - shares)

    def metric(self, y: Floats, raw: Floats, weight: Floats | None = None) -> float:
        own = self.transform(raw)[np.arange(len(y)), np.asarray(y, np.intp)]
        return -mean(logs(own), weights(weight))

    def transform(self, raw: Floats) -> Floats:
        shares = np.array(np.atleast_2d(raw).T, np.float64, order="C")
        softmax(shares, shares, ThreadPool(1))
        return floats(shares.T).reshape(np.shape(raw))


@dataclass(frozen=True)
class Ordinal(CompiledLoss):
    """For ordered classes: one raw score, with P(y >= k) = sigmoid(raw - cut_points[k - 1]).

    It predicts a probability for each class, and its metric is the log loss. Training learns the
    cut points, and a model's own loss holds them.
    """

    cut_points: Sequence[float] = field(default=(), compare=False, kw_only=True)
    name = "ordinal"

    def __post_init__(self) -> None:
        cuts = tuple(real_number("a cut point", cut) for cut in self.cut_points)
        if any(low >= high for low, high in pairwise(cuts)):
            raise ValueError(f"Ordinal's cut points must ascend, not {cuts!r:.200}")
        object.__setattr__(self, "cut_points", cuts)

    def _with_cuts(self, cuts: Sequence[float]) -> "Ordinal":
        apart = accumulate(cuts, lambda low, cut: max(cut, low + MIN_GAP * max(1, abs(low))))
        return Ordinal(cut_points=tuple(apart))

    def _started(self, y: Floats, weight: Floats | None, count: int) -> "Ordinal":
        """Return the loss whose cut points give each class its share, at a raw score of 0."""
        shares = class_shares(y, weight, count)
        odds = [math.fsum(shares[:k]) / math.fsum(shares[k:]) for k in range(1, count)]
        return self._with_cuts(list(map(log, odds)))

    def _bands(self) -> Floats:
        """Return each class's lower and upper cut point."""
        if not self.cut_points:
            raise ValueError("this Ordinal has no cut points yet; use a trained model's loss")
        return np.array(list(pairwise([-FAR, *self.cut_points, FAR])))

    def _kernel(self) -> LossKernel:
        return LossKernel("ordinal", bands=self._bands())

    def _cumulative(self, raw: Floats) -> Floats:
        return sigmoids(np.subtract.outer(raw, self._bands()[:, 0]))

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return 0.0

    def transform(self, raw: Floats) -> Floats:
        # A product, since the difference of two sigmoids would lose a small probability.
        low, high = self._bands().T
        below = sigmoids(-np.subtract.outer(raw, high))
        return np.asarray(self._cumulative(raw) * below * (1 - exps(low - high)))

    def loss_params(self) -> dict[str, Any]:
        return {"cut_points": self.cut_points}
