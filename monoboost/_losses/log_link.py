"""Losses for counts and amounts, whose raw score is the logarithm of the mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monoboost._checks import real_number
from monoboost._core.loss.losses import LossKernel, exps, log
from monoboost._core.numeric.statistics import mean
from monoboost._data.labels import refuse_rows
from monoboost._losses.compiled import CompiledLoss, floats, weights
from monoboost._losses.protocol import Floats

NO_EVENTS = 1e-15  # the starting mean when every label is 0


class LogLink(CompiledLoss):
    """Half the deviance of labels whose variance is their mean to some power."""

    power: float

    def _kernel(self) -> LossKernel:
        return LossKernel("log_link", self.power, blend=self.power - 1)

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return log(mean(floats(y), weights(weight)) or NO_EVENTS)

    def transform(self, raw: Floats) -> Floats:
        return exps(raw)

    def _check_labels(self, y: Floats, rows: Any) -> None:
        bad, need = (y <= 0, "above 0") if self.power == 2 else (y < 0, "of 0 or more")
        refuse_rows(bad | np.isnan(y), y, rows, "y", f"the {self.name} loss needs labels {need}")


class Poisson(LogLink):
    """For counts. Its metric is the mean Poisson deviance."""

    name = "poisson"
    power = 1.0


class Gamma(LogLink):
    """For positive amounts, such as the size of a claim. Its metric is the mean Gamma deviance."""

    name = "gamma"
    power = 2.0


@dataclass(frozen=True)
class Tweedie(LogLink):
    """For amounts that are often exactly 0. Its metric is the mean Tweedie deviance.

    `power` lies between Poisson's 1 and Gamma's 2.
    """

    power: float
    name = "tweedie"

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", real_number("Tweedie's power", self.power, "(1, 2)"))

    def loss_params(self) -> dict[str, Any]:
        return {"power": self.power}
