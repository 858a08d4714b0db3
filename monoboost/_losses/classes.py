"""Losses for several classes. Their labels are the classes' positions: 0, 1, 2 and so on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from monoboost._checks import real_number
from monoboost._core.loss.gradients import Gradients
from monoboost._core.loss.losses import LossKernel, exps, log, logs, sigmoids, softmax
from monoboost._core.numeric.statistics import mean
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.targets.targets import Targets
from monoboost._losses.base_score import CLOSE, MAX_STEPS
from monoboost._losses.bound import BoundLoss
from monoboost._losses.compiled import CompiledLoss, floats, weights
from monoboost._losses.cut_points import CutPoints
from monoboost._losses.links import FAR, MIN_MEAN, SOFTMAX, Link
from monoboost._losses.metrics import LOG_LOSS
from monoboost._losses.protocol import BaseScore, Floats
from monoboost._typing import Array

MIN_GAP = 1e-9  # between two cut points


def class_shares(y: Floats, weight: Floats | None, count: int) -> list[float]:
    """Return each class's share of the weight."""
    return [max(mean(floats(y == k), weights(weight)), MIN_MEAN) for k in range(count)]


class Softmax(CompiledLoss):
    """For unordered classes: a raw score and a probability for each. Its metric is the log loss.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, ["a", "b", "c", "c"], mb.Params(loss=mb.Softmax()))
    >>> model.predict([[0]]).round(2)
    array([[0.25, 0.25, 0.5 ]])
    """

    name = "softmax"
    _task = "multiclass"
    _built_in_metric = LOG_LOSS

    def _built_in_link(self) -> Link:
        return SOFTMAX

    def _n_outputs(self, n_classes: int) -> int | None:
        return n_classes

    def _kernels(self) -> list[LossKernel]:
        return []  # BoundSoftmax makes them, once it knows the number of classes

    def _bind(self, targets: Targets, pool: ThreadPool) -> BoundLoss:
        return BoundSoftmax(self, targets, pool)

    def _base_score(self, targets: Targets, n_classes: int) -> BaseScore:
        """Return the scores at which each class's mean probability is its share."""
        log_shares = np.array(list(map(log, class_shares(targets.y, targets.weight, n_classes))))
        scores = log_shares
        if targets.offset is None:
            return tuple(scores.tolist())
        for _ in range(MAX_STEPS):
            by_class = self.transform(targets.offset + scores).T
            step = log_shares - [log(mean(floats(column), targets.weight)) for column in by_class]
            scores = scores + step
            if np.abs(step).max() < CLOSE:
                break
        return tuple(scores.tolist())

    def init_score(self, y: Floats, weight: Floats | None = None) -> Any:
        return tuple(map(log, class_shares(y, weight, int(np.max(y)) + 1)))

    def grad_hess(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        shares = self.transform(raw)
        return shares - np.equal.outer(y, np.arange(raw.shape[1])), shares * (1 - shares)

    def metric(self, y: Floats, raw: Floats, weight: Floats | None = None) -> float:
        of_true_class = self.transform(raw)[np.arange(len(y)), np.asarray(y, np.intp)]
        return -mean(logs(of_true_class), weights(weight))

    def transform(self, raw: Floats) -> Floats:
        shares = np.array(np.atleast_2d(raw).T, np.float64, order="C")
        softmax(shares, shares, ThreadPool(1))
        return floats(shares.T).reshape(np.shape(raw))


@dataclass(frozen=True, eq=False)
class Ordinal(CompiledLoss):
    """For ordered classes: one raw score, with P(y >= k) = sigmoid(raw - cut_points[k - 1]).

    It predicts a probability for each class, and its metric is the log loss. Training learns the
    cut points, and a model's own loss holds them.

    Parameters
    ----------
    cut_points
        Leave it out. Training sets it.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [1, 2, 3, 3], mb.Params(loss=mb.Ordinal()))
    >>> model.predict([[0]]).round(2)
    array([[0.25, 0.25, 0.5 ]])
    """

    cut_points: Sequence[float] = field(default=(), compare=False, kw_only=True)
    name = "ordinal"
    _task = "ordinal"
    _built_in_metric = LOG_LOSS

    def __post_init__(self) -> None:
        cuts = tuple(real_number("a cut point", cut) for cut in self.cut_points)
        if any(low >= high for low, high in pairwise(cuts)):
            raise ValueError(f"Ordinal's cut points must ascend, not {cuts!r:.200}")
        object.__setattr__(self, "cut_points", cuts)

    def _with_cuts(self, cuts: Sequence[float]) -> "Ordinal":
        """Return the loss with these cut points, moved apart where they would touch."""
        apart = accumulate(cuts, lambda low, cut: max(cut, low + MIN_GAP * max(1, abs(low))))
        return Ordinal(cut_points=tuple(apart))

    def _started(self, targets: Targets, n_classes: int) -> "Ordinal":
        """Return the loss whose cut points give each class its share, at a raw score of 0."""
        shares = class_shares(targets.y, targets.weight, n_classes)
        odds = [math.fsum(shares[:k]) / math.fsum(shares[k:]) for k in range(1, n_classes)]
        return self._with_cuts(list(map(log, odds)))

    def _averaged(self, fitted: Sequence[tuple["Ordinal", float]]) -> "Ordinal":
        cuts = [share * np.array(loss.cut_points) for loss, share in fitted]
        return self._with_cuts(sum(cuts[1:], cuts[0]).tolist())

    def _check_fitted(self, n_classes: int) -> None:
        if len(self.cut_points) != n_classes - 1:
            raise ValueError("there must be one cut point between each two classes")

    def _built_in_link(self) -> Link:
        return Link("ordinal", cut_points=tuple(self.cut_points))

    def _bind(self, targets: Targets, pool: ThreadPool) -> BoundLoss:
        return BoundOrdinal(self, targets, pool)

    def _bands(self) -> Floats:
        """Return each class's lower and upper cut point."""
        if not self.cut_points:
            raise ValueError("this Ordinal has no cut points yet; use a trained model's loss")
        return np.array(list(pairwise([-FAR, *self.cut_points, FAR])))

    def _kernel(self) -> LossKernel:
        return LossKernel("ordinal", bands=self._bands())

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return 0.0

    def transform(self, raw: Floats) -> Floats:
        # A product, since the difference of two sigmoids would lose a small probability.
        low, high = self._bands().T
        below = sigmoids(-np.subtract.outer(raw, high))
        return np.asarray(self._built_in_link().cumulative(raw) * below * (1 - exps(low - high)))

    def loss_params(self) -> dict[str, Any]:
        return {"cut_points": self.cut_points}


class BoundSoftmax(BoundLoss):
    """The trees of a round all start from the same probabilities, so their steps are damped."""

    damping = 2.0  # one class rises as another falls

    def refresh(self, raw: Array) -> None:
        if not self._kernels:
            n_classes = len(raw)
            # Friedman's factor: K scores have only K - 1 degrees of freedom.
            factor = n_classes / (n_classes - 1)
            self._kernels = [LossKernel("one_class", k, factor) for k in range(n_classes)]
        if self._inputs.shape != raw.shape:
            self._inputs = np.empty_like(raw)
        softmax(raw, self._inputs, self._pool)


class BoundOrdinal(BoundLoss):
    """The cut points take a Newton step after each round, at half the learning rate."""

    loss: Ordinal
    _cuts: CutPoints | None = None

    def on(self, targets: Targets) -> Self:
        other = super().on(targets)
        other._cuts = None
        return other

    def end_round(self, raw: Array, gradients: Gradients, rate: float) -> None:
        if self._cuts is None:
            self._cuts = CutPoints(self._targets.y, gradients, len(self.loss.cut_points) + 1)
        cut_points = self._cuts.step(self.loss._bands(), raw[0], min(rate / 2, 1))
        self.loss = self.loss._with_cuts(cut_points)
        self._kernels = self._make_kernels()
