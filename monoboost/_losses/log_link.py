"""Losses for counts and amounts, whose raw score is the logarithm of the mean."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from monoboost._checks import real_number
from monoboost._core.loss.losses import LossKernel, exp, exps, log, logs
from monoboost._core.numeric.statistics import largest, mean
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.input.vectors import refuse_rows
from monoboost._data.targets.targets import Targets
from monoboost._losses.bound import BoundLoss
from monoboost._losses.compiled import CompiledLoss, floats
from monoboost._losses.links import EXP, Link, log_mean
from monoboost._losses.metrics import LossMetric
from monoboost._losses.protocol import BaseScore, Floats
from monoboost._typing import Array


class LogLink(CompiledLoss):
    """Half the deviance of labels whose variance is their mean to some power."""

    power: float
    _built_in_metric = LossMetric("mean deviance")
    _exposure: ClassVar[Literal["count", "rate"]] = "rate"

    def _built_in_link(self) -> Link:
        return EXP

    def _bind(self, targets: Targets, pool: ThreadPool) -> BoundLoss:
        return BoundLogLink(self, targets, pool)

    def _base_score(self, targets: Targets, n_classes: int) -> BaseScore:
        is_rate = targets.exposure is not None and not self._overrides("init_score")
        if self._overrides("grad_hess") or (targets.offset is None and not is_rate):
            return super()._base_score(targets, n_classes)
        # The gradients add up to 0 at log(observed / expected). Centring the offset keeps its
        # exponentials in range.
        offset = np.zeros(len(targets.y)) if targets.offset is None else targets.offset
        centre = mean(offset, targets.weight)
        observed = targets.exposed(targets.y * exps((1 - self.power) * (offset - centre)))
        expected = targets.exposed(exps((2 - self.power) * (offset - centre)))
        log_observed = log_mean(mean(observed, targets.weight))
        return log_observed - log(mean(expected, targets.weight)) - centre

    def _kernel(self) -> LossKernel:
        return LossKernel("log_link", self.power, blend=self.power - 1)

    def transform(self, raw: Floats) -> Floats:
        return exps(raw)

    def _check_labels(self, y: Floats, rows: Any) -> None:
        if self.power == 2:
            bad = y <= 0
            need = "above 0"
        else:
            bad = y < 0
            need = "of 0 or more"
        refuse_rows(bad | np.isnan(y), y, rows, "y", f"the {self.name} loss needs labels {need}")


class Poisson(LogLink):
    """For counts. Its metric is the mean Poisson deviance.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [0, 0, 1, 2], mb.Params(loss=mb.Poisson()))
    >>> model.predict([[0]]).round(2)
    array([0.75])
    """

    name = "poisson"
    power = 1.0
    _exposure = "count"


class Gamma(LogLink):
    """For positive amounts, such as the size of a claim. Its metric is the mean Gamma deviance.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [100, 200, 300, 1000], mb.Params(loss=mb.Gamma()))
    >>> model.predict([[0]]).round(2)
    array([400.])
    """

    name = "gamma"
    power = 2.0


@dataclass(frozen=True, eq=False)
class Tweedie(LogLink):
    """For amounts that are often exactly 0. Its metric is the mean Tweedie deviance.

    `power` lies between Poisson's 1 and Gamma's 2.

    Parameters
    ----------
    power
        The variance of a label is proportional to its mean to this power.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [0, 0, 0, 1000], mb.Params(loss=mb.Tweedie(1.5)))
    >>> model.predict([[0]]).round(2)
    array([250.])
    """

    power: float
    name = "tweedie"

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", real_number("Tweedie's power", self.power, "(1, 2)"))

    def loss_params(self) -> dict[str, Any]:
        return {"power": self.power}


class BoundLogLink(BoundLoss):
    """Trees grow on a blend of the expected and the observed hessian, so no step overshoots far.

    With E = mean^(2 - power) and O = y * mean^(1 - power), the gradient is E - O and the true
    hessian is E + (power - 1) (O - E). The blend has power / 4 in place of power - 1.
    docs/losses.md gives the reasons for that, and for the unit of both derivatives.
    """

    loss: LogLink

    def _make_kernels(self) -> list[LossKernel]:
        power = self.loss.power
        if power > 1:  # a count of 1,000 is as many claims, but an amount of any size is one
            self.observed_share = power / 4
        self._unit = self._hessian_unit()
        if self.loss._overrides("grad_hess"):
            return []
        return [LossKernel("log_link", power, self._unit, power / 4)]

    def _custom_derivatives(self, raw: Array) -> tuple[Array, Array]:
        grad, hess = super()._custom_derivatives(raw)
        power = self.loss.power
        blended = hess + (power - 1 - power / 4) * grad
        # The built-in blend is never under half of the true hessian. A custom one could be.
        return self._unit * grad, self._unit * np.maximum(blended, hess / 2)

    def _hessian_unit(self) -> float:
        """Return what makes a typical label above 0 worth a hessian of 1, whatever its unit."""
        targets = self._targets
        power = self.loss.power
        are_counts = power == 1 and largest(targets.y * targets.weight_array()) >= 0.5
        if are_counts or power == 2 or not largest(targets.y):
            return 1.0
        share = mean(targets.exposed(floats(targets.y > 0)), targets.weight)
        # The geometric mean, since one huge claim could set the plain one.
        log_sizes = targets.exposed(logs(np.where(targets.y > 0, targets.y, 1.0)))
        log_size = mean(log_sizes, targets.weight) / share
        return share * exp((power - 2) * (log(share) + log_size))
