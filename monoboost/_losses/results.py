"""Calling a custom loss, and checking what it returns."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from monoboost._data.input.vectors import per_row, read_only, refuse_rows
from monoboost._typing import Array

if TYPE_CHECKING:  # it imports this module
    from monoboost._losses.protocol import Loss


def loss_number(loss: "Loss", method: str, value: Any, *, infinite: bool = False) -> float:
    """Return the number that one of the loss's methods returned."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if math.isnan(number) or (math.isinf(number) and not infinite):
        raise ValueError(
            f"{method} of the loss {loss.name!r} returned {value!r:.60}, not a finite number"
        )
    return number + 0.0


def checked_derivatives(loss: "Loss", y: Array, raw: Array) -> tuple[Array, Array]:
    """Return the loss's gradients and hessians."""
    result = loss.grad_hess(y, read_only(raw))
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(f"grad_hess of the loss {loss.name!r} must return (grad, hess)")
    names = [f"the {part} of the loss {loss.name!r}" for part in ("gradient", "hessian")]
    grad, hess = (per_row(part, name, len(y)) for part, name in zip(result, names, strict=True))
    refuse_rows(~np.isfinite(grad), grad, None, names[0], "it must be finite")
    bad = ~np.isfinite(hess) | (hess < 0)
    refuse_rows(bad, hess, None, names[1], "it must be finite and not negative")
    return grad, hess
