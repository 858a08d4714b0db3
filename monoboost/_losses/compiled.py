"""The base of the built-in losses, whose arithmetic is compiled."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from monoboost._core.loss.losses import LossKernel
from monoboost._core.numeric.statistics import mean
from monoboost._losses.protocol import Floats, Loss, is_built_in, nearest_built_in


def floats(values: Any) -> Floats:
    """Return a contiguous float64 array, as the kernels take it."""
    return np.ascontiguousarray(values, dtype=np.float64)


def weights(weight: Any) -> Floats | None:
    """Return weights as the kernels take them: None stands for all ones."""
    return None if weight is None else floats(weight)


@dataclass(frozen=True, eq=False)
class CompiledLoss(Loss):
    """A loss whose results are the same on every CPU and for every order of the rows."""

    def __init_subclass__(cls, **options: Any) -> None:
        """Keep a user's subclass from being saved under its parent's name."""
        super().__init_subclass__(**options)
        if is_built_in(cls):
            return
        parent = nearest_built_in(cls)
        if getattr(cls, "name", None) == getattr(parent, "name", None):
            cls.name = cls.__name__

    def _identity(self) -> tuple[Any, ...]:
        """Return what makes two losses equal. A user's subclass may hold more than its fields."""
        if self._is_custom:
            return (id(self),)
        return type(self), *(getattr(self, field.name) for field in fields(self) if field.compare)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CompiledLoss) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _kernels(self) -> list[LossKernel]:
        return [] if self._overrides("grad_hess") else [self._kernel()]

    def _kernel(self) -> LossKernel:
        raise NotImplementedError(f"the loss {self.name!r} does not work row by row")

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        inverse = self._built_in_link().inverse
        assert inverse is not None  # the losses of other links have their own start
        return inverse(mean(floats(y), weights(weight)))

    def grad_hess(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        return self._kernel().derivatives(floats(y), floats(raw))

    def metric(self, y: Floats, raw: Floats, weight: Floats | None = None) -> float:
        return mean(self._kernel().row_losses(floats(y), floats(raw)), weights(weight))

    def validate(self, y: Floats) -> None:
        self._check_labels(floats(y), None)
