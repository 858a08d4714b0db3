"""What training asks of a loss."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]


class Loss(ABC):
    """A training objective. Every method takes whole, read-only float64 arrays.

    Attributes:
        name: Identifies the loss in a model file; see `register_loss`.
    """

    name: str

    @abstractmethod
    def init_score(self, y: Floats, weight: Floats) -> float:
        """Return the constant raw score that boosting starts from."""

    @abstractmethod
    def grad_hess(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        """Return each row's unweighted first and second derivative. Hessians must be >= 0."""

    @abstractmethod
    def metric(self, y: Floats, raw: Floats, weight: Floats) -> float:
        """Score raw predictions for early stopping. Lower is better."""

    def transform(self, raw: Floats) -> Floats:
        """Turn raw scores into predictions. It must never decrease."""
        return raw

    def validate(self, y: Floats) -> None:  # noqa: B027
        """Raise ValueError if the labels do not suit this loss."""

    def loss_params(self) -> dict[str, Any]:
        """Return the JSON values that this loss's decoder needs to rebuild it."""
        return {}

    def renew_leaf(self, residual: Floats, weight: Floats) -> float:
        """Return a leaf's value from y - raw of its rows. Left undefined, leaves take Newton's."""
        raise NotImplementedError(f"the loss {self.name!r} does not renew leaves")


def inherits(loss: Loss, method: str, owner: type) -> bool:
    """Tell whether the loss runs `owner`'s own version of a method."""
    return getattr(getattr(loss, method), "__func__", None) is getattr(owner, method)


def renews_leaves(loss: Loss) -> bool:
    """Tell whether the loss replaces Newton's leaf values."""
    return not inherits(loss, "renew_leaf", Loss)
