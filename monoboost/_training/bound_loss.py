"""The derivatives that trees grow on, for each family of losses."""

import math

import numpy as np

from monoboost._core.loss.gradients import Gradients
from monoboost._core.loss.losses import LossKernel, exp, log, logs, softmax
from monoboost._core.loss.ranking import Queries
from monoboost._core.numeric.statistics import largest, mean
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._losses.classes import Ordinal, Softmax
from monoboost._losses.compiled import CompiledLoss, floats
from monoboost._losses.log_link import LogLink
from monoboost._losses.logistic import Logistic
from monoboost._losses.protocol import Loss, inherits
from monoboost._losses.ranking import Ranking
from monoboost._losses.regression import Quantile, output_losses
from monoboost._losses.results import checked_derivatives
from monoboost._model.rows import Targets
from monoboost._training.cut_points import CutPoints
from monoboost._typing import Array

MAX_LOG_ODDS_STEP = 2.0


class BoundLoss:
    """A loss at work on one fit's rows. Scores have a row for each output.

    Attributes:
        loss: The loss as fitted so far.
        damping: How many times over the outputs' full steps may answer one error.
        observed_share: Adding this share of a gradient to its hessian takes out what the size of
            the label put in. That is what `min_child_weight` then counts as well.
    """

    damping = 1.0
    observed_share = 0.0

    def __init__(self, loss: Loss, labels: Targets, pool: ThreadPool) -> None:
        self.loss = loss
        self._labels = labels
        self._pool = pool
        self._inputs = np.empty((0, 0))  # what the kernels take beside the labels
        self._kernels = self._make_kernels()

    def _make_kernels(self) -> list[LossKernel]:
        """Return a kernel for each output, or none if the derivatives come as arrays."""
        owners = (CompiledLoss, Quantile)
        if not any(inherits(self.loss, "grad_hess", owner) for owner in owners):
            return []
        return [own._kernel() for own in output_losses(self.loss) if isinstance(own, CompiledLoss)]

    @property
    def max_step(self) -> float:
        """The greatest Newton step of a leaf, in a fit that refits.

        In log-odds, the hessian of a confident score is near 0, so a step from there could be of
        any size.
        """
        is_log_odds = isinstance(self.loss, Logistic | Ordinal | Softmax | Ranking)
        return MAX_LOG_ODDS_STEP if is_log_odds else math.inf

    def refresh(self, raw: Array) -> None:
        """Take note of new scores."""
        self._inputs = raw

    def derivatives(self, output: int) -> tuple[Array, Array]:
        """Return one output's gradients and hessians, with any exposure but without weights."""
        labels = self._labels
        inputs = self._inputs[output]
        if self._kernels:
            grad, hess = self._kernels[output].derivatives(labels.y, inputs)
        else:
            grad, hess = checked_derivatives(self.loss, labels.y, inputs)
        return labels.exposed(grad), labels.exposed(hess)

    def load(self, gradients: Gradients, output: int) -> None:
        """Give `gradients` one output's derivatives."""
        if self._kernels:
            kernel = self._kernels[output]
            labels = self._labels
            gradients.set_from_loss(kernel, labels.y, self._inputs[output], labels.exposure)
        else:
            grad, hess = self.derivatives(output)
            gradients.set_from_arrays(grad, None if (hess == 1).all() else hess)

    def end_round(self, raw: Array, gradients: Gradients, rate: float) -> None:
        """Fit the loss's own parameters to the scores. It may spoil `gradients`."""


class BoundLogLink(BoundLoss):
    """docs/losses.md gives the reasons for this hessian and its unit."""

    loss: LogLink

    def _make_kernels(self) -> list[LossKernel]:
        power = self.loss.power
        if power > 1:  # a count of 1,000 is as many claims, but an amount of any size is one
            self.observed_share = power / 4
        return [LossKernel("log_link", power, self._factor(), power / 4)]

    def _factor(self) -> float:
        """Return what makes a typical label above 0 worth a hessian of 1, whatever its unit."""
        labels = self._labels
        power = self.loss.power
        are_counts = power == 1 and largest(labels.y * labels.weight_array()) >= 0.5
        if are_counts or power == 2 or not largest(labels.y):
            return 1.0
        share = mean(labels.exposed(floats(labels.y > 0)), labels.weight)
        # The geometric mean, since one huge claim could set the plain one.
        log_sizes = labels.exposed(logs(np.where(labels.y > 0, labels.y, 1.0)))
        log_size = mean(log_sizes, labels.weight) / share
        return share * exp((power - 2) * (log(share) + log_size))


class BoundOrdinal(BoundLoss):
    """The cut points take a Newton step after each round, at half the learning rate."""

    loss: Ordinal
    _cuts: CutPoints | None = None

    def end_round(self, raw: Array, gradients: Gradients, rate: float) -> None:
        if self._cuts is None:
            self._cuts = CutPoints(self._labels.y, gradients, len(self.loss.cut_points) + 1)
        self.loss = self._cuts.step(self.loss, raw[0], min(rate / 2, 1))
        self._kernels = self._make_kernels()


class BoundSoftmax(BoundLoss):
    """A round's trees all answer the same probabilities, so their steps are damped."""

    damping = 2.0  # one class rises as another falls

    def _make_kernels(self) -> list[LossKernel]:
        return []

    def refresh(self, raw: Array) -> None:
        if not self._kernels:
            count = len(raw)
            self._inputs = np.empty_like(raw)
            self._kernels = [LossKernel("one_class", k, count / (count - 1)) for k in range(count)]
        softmax(raw, self._inputs, self._pool)


class BoundRanking(BoundLoss):
    """The derivatives of a row depend on the others in its query."""

    def __init__(self, loss: Ranking, labels: Targets, pool: ThreadPool) -> None:
        super().__init__(loss, labels, pool)
        assert labels.query is not None
        self._queries = Queries(labels.y, labels.query, loss.k, pool)

    def derivatives(self, output: int) -> tuple[Array, Array]:
        return self._queries.derivatives(self._inputs[output])


def bind_loss(loss: Loss, labels: Targets, pool: ThreadPool) -> BoundLoss:
    """Return the descent that suits a loss."""
    if isinstance(loss, LogLink) and inherits(loss, "grad_hess", LogLink):
        return BoundLogLink(loss, labels, pool)
    if isinstance(loss, Ranking):
        return BoundRanking(loss, labels, pool)
    kinds: dict[type, type[BoundLoss]] = {Ordinal: BoundOrdinal, Softmax: BoundSoftmax}
    return kinds.get(type(loss), BoundLoss)(loss, labels, pool)
