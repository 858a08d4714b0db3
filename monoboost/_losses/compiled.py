"""The base of the built-in losses, whose arithmetic is compiled."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from monoboost._core.loss.losses import LossKernel
from monoboost._core.numeric.statistics import mean
from monoboost._losses.protocol import Floats, Loss


def floats(values: Any) -> Floats:
    """Return a contiguous float64 array, as the kernels take it."""
    return np.ascontiguousarray(values, dtype=np.float64)


def weights(weight: Any) -> Floats | None:
    """Return weights as the kernels take them: None stands for all ones."""
    return None if weight is None else floats(weight)


@dataclass(frozen=True)
class CompiledLoss(Loss):
    """A loss whose results are the same on every CPU and for every order of the rows."""

    _of_residuals: ClassVar[bool] = False  # whether it depends on y - raw alone

    def _kernel(self) -> LossKernel:
        raise NotImplementedError(f"the loss {self.name!r} does not work row by row")

    def grad_hess(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        return self._kernel().derivatives(floats(y), floats(raw))

    def metric(self, y: Floats, raw: Floats, weight: Floats | None = None) -> float:
        return mean(self._kernel().row_losses(floats(y), floats(raw)), weights(weight))

    def _check_labels(self, y: Floats, rows: Any) -> None:
        """As `validate`, with each label's row in the caller's data (None if its position)."""

    def validate(self, y: Floats) -> None:
        self._check_labels(floats(y), None)
