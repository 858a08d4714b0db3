"""Losses for a numeric label."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from monoboost._checks import real_number
from monoboost._core.loss.losses import LossKernel
from monoboost._core.numeric.statistics import largest, mean, quantile
from monoboost._data.targets.targets import Targets
from monoboost._losses.base_score import best_constant
from monoboost._losses.compiled import CompiledLoss, floats, weights
from monoboost._losses.links import IDENTITY, SORT, Link
from monoboost._losses.metrics import LossMetric
from monoboost._losses.protocol import BaseScore, Floats
from monoboost._typing import Array

MAX_QUANTILES = 1000
# Huber's delta for 95% efficiency on normal errors is 1.345 standard deviations, and one of those
# is 1.4826 median absolute deviations.
DELTA_PER_DEVIATION = 1.345 * 1.4826
MIN_REACH = 1.5  # median absolute deviations that a fit must be able to move a prediction


def typical_deviation(targets: Targets) -> float:
    """Return the median distance of y from its median; the mean one if most labels are equal."""
    y: Array = targets.y if targets.offset is None else targets.y - targets.offset
    distances = np.abs(y - quantile(y, targets.weight, 0.5))
    return quantile(distances, targets.weight, 0.5) or mean(distances, targets.weight)


class SquaredError(CompiledLoss):
    """Half the squared error, from the weighted mean. Its metric is the RMSE.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [1, 2, 3, 10], mb.Params(loss=mb.SquaredError()))
    >>> model.predict([[0]]).round(2)
    array([4.])
    """

    name = "squared_error"
    _built_in_metric = LossMetric("RMSE")
    _of_residuals = True

    def _kernel(self) -> LossKernel:
        return LossKernel("squared_error")

    def metric(self, y: Floats, raw: Floats, weight: Floats | None = None) -> float:
        errors = self._kernel().row_losses(floats(y), floats(raw))
        scale = largest(errors)
        if not 0 < scale < math.inf:
            return scale
        errors /= scale  # so that the squares neither overflow nor vanish
        errors *= errors
        return scale * math.sqrt(mean(errors, weights(weight)))


@dataclass(frozen=True, eq=False)
class Huber(CompiledLoss):
    """Squared error within `delta` of the label and absolute error beyond it.

    It starts at the weighted median. Its hessian is taken as 1, since the true one is 0 outside
    the band. Its metric is the mean loss. Without a `delta`, training takes one from the spread of
    the labels, and the model's own loss holds it.

    Parameters
    ----------
    delta
        The error, in the units of the labels, beyond which the loss grows linearly.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [1, 2, 3, 10], mb.Params(loss=mb.Huber(delta=2)))
    >>> model.predict([[0]]).round(2)
    array([2.67])
    """

    delta: float | None = None
    name = "huber"
    _built_in_metric = LossMetric("mean Huber loss")
    _of_residuals = True

    def __post_init__(self) -> None:
        if self.delta is not None:
            object.__setattr__(self, "delta", real_number("Huber's delta", self.delta, "(0, inf)"))

    @property
    def _awaits_labels(self) -> bool:
        return self.delta is None

    def _started(self, targets: Targets, n_classes: int) -> Self:
        if self.delta is not None:
            return self
        started = copy.copy(self)  # a subclass may have any constructor
        delta = DELTA_PER_DEVIATION * typical_deviation(targets)
        object.__setattr__(started, "delta", delta or 1.0)
        return started

    def _check_fitted(self, n_classes: int) -> None:
        if self.delta is None:
            raise ValueError("the huber loss has no delta")

    def _warnings(self, targets: Targets, n_steps: float) -> list[str]:
        if self.delta is None:
            return []
        # A fit that is short or slow by choice is judged as if it had the default length.
        reach = self.delta * max(n_steps, 10)
        deviation = typical_deviation(targets)
        if reach >= MIN_REACH * deviation:
            return []
        return [
            f"Huber's delta={self.delta:g} lets the fit move a prediction by about {reach:.3g} at "
            f"most, but y typically lies {deviation:.3g} from its median. delta is in the units of "
            "y; loss='huber' chooses it from the labels."
        ]

    def _kernel(self) -> LossKernel:
        if self.delta is None:
            raise ValueError("this Huber has no delta yet; give one, or use a trained model's loss")
        return LossKernel("huber", self.delta)

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return quantile(y, weights(weight), 0.5)

    def loss_params(self) -> dict[str, Any]:
        return {"delta": self.delta}


class Pinball(CompiledLoss):
    """Trees grow on the signs of the errors; each leaf then takes a quantile of its residuals."""

    alpha: Any
    _of_residuals = True

    @property
    def _quantiles(self) -> tuple[float, ...]:
        return self.alpha if isinstance(self.alpha, tuple) else (self.alpha,)

    def init_score(self, y: Floats, weight: Floats | None = None) -> Any:
        return quantile(y, weights(weight), self.alpha)

    def renew_leaf(self, residual: Floats, weight: Floats | None = None) -> float:
        return quantile(residual, weights(weight), self.alpha)


class AbsoluteError(Pinball):
    """The absolute error, which the median minimises. Its metric is the mean absolute error.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [1, 2, 3, 10], mb.Params(loss=mb.AbsoluteError()))
    >>> model.predict([[0]]).round(2)
    array([2.5])
    """

    name = "absolute_error"
    _built_in_metric = LossMetric("mean absolute error")
    alpha = 0.5

    def _kernel(self) -> LossKernel:
        return LossKernel("quantile", self.alpha, factor=2)


@dataclass(frozen=True, eq=False)
class Quantile(Pinball):
    """The pinball loss for the `alpha` quantile. Its metric is the mean loss.

    With an ascending list of alphas the model has an output for each. Its predictions are each
    row's raw scores in ascending order, so they never cross.

    Parameters
    ----------
    alpha
        A number between 0 and 1, or an ascending list of them.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [1, 2, 3, 10], mb.Params(loss=mb.Quantile([0.1, 0.9])))
    >>> model.predict([[0]]).round(2)
    array([[ 1., 10.]])
    """

    alpha: float | Sequence[float]
    name = "quantile"
    _built_in_metric = LossMetric("mean pinball loss")

    def __post_init__(self) -> None:
        several = np.ndim(self.alpha) > 0
        given: Any = self.alpha if several else [self.alpha]
        alphas = [real_number("Quantile's alpha", alpha, "(0, 1)") for alpha in given]
        if alphas != sorted(set(alphas)) or not 0 < len(alphas) <= MAX_QUANTILES:
            raise ValueError(
                f"Quantile takes 1 to {MAX_QUANTILES} different alphas in ascending order, "
                f"not {alphas!r:.200}"
            )
        object.__setattr__(self, "alpha", tuple(alphas) if several else alphas[0])

    @property
    def _has_several(self) -> bool:
        return isinstance(self.alpha, tuple)

    def _by_output(self) -> Sequence["Quantile"]:
        if self._has_several:
            return [Quantile(alpha) for alpha in self._quantiles]
        return [self]

    def _n_outputs(self, n_classes: int) -> int | None:
        return len(self._quantiles) if self._has_several else None

    def _built_in_link(self) -> Link:
        return SORT if self._has_several else IDENTITY

    def _base_score(self, targets: Targets, n_classes: int) -> BaseScore:
        if not self._has_several:
            return best_constant(self, targets)
        by_output = enumerate(self._by_output())
        return tuple(best_constant(loss, targets.of_output(k)) for k, loss in by_output)

    def _kernels(self) -> list[LossKernel]:
        if not self._has_several:
            return super()._kernels()
        return [loss._kernel() for loss in self._by_output()]

    def _kernel(self) -> LossKernel:
        assert isinstance(self.alpha, float)
        return LossKernel("quantile", self.alpha)

    def init_score(self, y: Floats, weight: Floats | None = None) -> Any:
        if not self._has_several:
            return super().init_score(y, weight)
        return tuple(loss.init_score(y, weight) for loss in self._by_output())

    def grad_hess(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        if not self._has_several:
            return super().grad_hess(y, raw)
        columns = zip(self._by_output(), raw.T, strict=True)
        gradients = [loss.grad_hess(y, scores)[0] for loss, scores in columns]
        return np.column_stack(gradients), np.ones(raw.shape)

    def metric(self, y: Floats, raw: Floats, weight: Floats | None = None) -> float:
        if not self._has_several:
            return super().metric(y, raw, weight)
        columns = zip(self._by_output(), self.transform(raw).T, strict=True)
        by_output = [loss.metric(y, scores, weight) for loss, scores in columns]
        return math.fsum(by_output) / len(by_output)

    def transform(self, raw: Floats) -> Floats:
        return np.sort(raw) if self._has_several else raw

    def loss_params(self) -> dict[str, Any]:
        return {"alpha": self.alpha}
