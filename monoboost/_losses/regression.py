"""Losses for a numeric label."""

import math
from dataclasses import dataclass
from typing import Any

from monoboost._checks import real_number
from monoboost._core.losses import LossKernel
from monoboost._core.statistics import mean, quantile
from monoboost._losses.compiled import CompiledLoss, floats, weights
from monoboost._losses.protocol import Floats


@dataclass(frozen=True)
class SquaredError(CompiledLoss):
    """Half the squared error, from the weighted mean. Its metric is the RMSE."""

    name = "squared_error"

    def _kernel(self) -> LossKernel:
        return LossKernel("squared_error")

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return mean(floats(y), weights(weight))

    def metric(self, y: Floats, raw: Floats, weight: Floats | None = None) -> float:
        errors = self._kernel().row_losses(floats(y), floats(raw))
        largest = float(errors.max())
        if not 0 < largest < math.inf:
            return largest
        errors /= largest  # so that the squares neither overflow nor vanish
        errors *= errors
        return largest * math.sqrt(mean(errors, weights(weight)))


@dataclass(frozen=True)
class Huber(CompiledLoss):
    """Squared error within `delta` of the label and absolute error beyond it.

    It starts at the weighted median. Its hessian is taken as 1, since the true one is 0 outside
    the band. Its metric is the mean loss.
    """

    delta: float
    name = "huber"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("Huber's delta", self.delta, "(0, inf)"))

    def _kernel(self) -> LossKernel:
        return LossKernel("huber", self.delta)

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return quantile(y, weights(weight), 0.5)

    def loss_params(self) -> dict[str, Any]:
        return {"delta": self.delta}


@dataclass(frozen=True)
class Quantile(CompiledLoss):
    """The pinball loss for the `alpha` quantile. Its metric is the mean loss.

    Trees grow on the signs of the errors; each leaf then takes that quantile of its residuals.
    """

    alpha: float
    name = "quantile"

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", real_number("Quantile's alpha", self.alpha, "(0, 1)"))

    def _kernel(self) -> LossKernel:
        return LossKernel("quantile", self.alpha)

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return quantile(y, weights(weight), self.alpha)

    def renew_leaf(self, residual: Floats, weight: Floats | None = None) -> float:
        return quantile(residual, weights(weight), self.alpha)

    def loss_params(self) -> dict[str, Any]:
        return {"alpha": self.alpha}
