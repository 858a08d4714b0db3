"""Calling a loss during training, and checking what it returns."""

import math
from typing import Any, NamedTuple

import numpy as np

from monoboost._core.gradients import Gradients
from monoboost._data.arrays import Array
from monoboost._data.labels import per_row, read_only, refuse_rows
from monoboost._losses.compiled import CompiledLoss
from monoboost._losses.protocol import Loss, inherits
from monoboost._losses.registry import BUILT_IN
from monoboost._params import Params
from monoboost._training.rows import Rows


class Objective(NamedTuple):
    """What a fit minimises, within which directions, and from where."""

    loss: Loss
    monotone: tuple[int, ...]
    base_score: float


def loss_number(loss: Loss, method: str, value: Any, *, infinite: bool = False) -> float:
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


def metric_of(loss: Loss, y: Array, raw: Array, weight: Array) -> float:
    """Return the loss's metric on these raw scores."""
    return loss_number(loss, "metric", loss.metric(y, read_only(raw), weight), infinite=True)


def starting_score(loss: Loss, rows: Rows, params: Params) -> float:
    """Return the raw score before any tree."""
    if params.base_score is not None:
        return params.base_score
    return loss_number(loss, "init_score", loss.init_score(rows.y, rows.weight_array()))


def set_gradients(gradients: Gradients, loss: Loss, y: Array, raw: Array) -> None:
    """Give `gradients` the loss's derivatives at these scores."""
    if isinstance(loss, CompiledLoss) and inherits(loss, "grad_hess", CompiledLoss):
        gradients.set_from_loss(loss._kernel(), y, raw)
    else:
        grad, hess = _derivatives(loss, y, raw)
        gradients.set_from_arrays(grad, None if (hess == 1).all() else hess)


def _derivatives(loss: Loss, y: Array, raw: Array) -> tuple[Array, Array]:
    result = loss.grad_hess(y, read_only(raw))
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(f"grad_hess of the loss {loss.name!r} must return (grad, hess)")
    names = [f"the {part} of the loss {loss.name!r}" for part in ("gradient", "hessian")]
    grad, hess = (per_row(part, name, len(y)) for part, name in zip(result, names, strict=True))
    refuse_rows(~np.isfinite(grad), grad, None, names[0], "it must be finite")
    bad = ~np.isfinite(hess) | (hess < 0)
    refuse_rows(bad, hess, None, names[1], "it must be finite and not negative")
    return grad, hess


def refuse_falling_transform(loss: Loss) -> None:
    """Raise ValueError if a custom transform is seen to decrease, which would undo the order."""
    if any(inherits(loss, "transform", kind) for kind in BUILT_IN.values()):
        return
    side = np.append(np.arange(1, 257) / 16, 2.0 ** np.arange(5, 41))
    raw = np.concatenate([-side[::-1], [0], side])
    with np.errstate(all="ignore"):
        name = f"transform of the loss {loss.name!r}"
        predictions = per_row(loss.transform(raw.copy()), name, len(raw))
    falls = np.flatnonzero(predictions[1:] < predictions[:-1])
    if len(falls):
        low, high = raw[falls[0] : falls[0] + 2]
        raise ValueError(
            f"{name} decreases from raw score {low} to {high}. It must be non-decreasing for "
            "monotone constraints to hold on predictions."
        )


def refuse_small_weights(loss: Loss, rows: Rows, base_score: float, params: Params) -> None:
    """Raise ValueError if only the scale of the weights stands in the way of every split."""
    if rows.weight is None:
        return
    _, hess = _derivatives(loss, rows.y, np.full(len(rows), base_score))

    def allows_a_split(cover: Array) -> bool:
        least, total = params.min_child_weight * (1 - 1e-9), cover.sum()
        return bool(params.subsample * total >= 2 * least and total - cover.max() >= least)

    with np.errstate(over="ignore", invalid="ignore"):
        if (
            rows.weight.min() < 1
            and allows_a_split(hess)
            and not allows_a_split(hess * rows.weight)
        ):
            raise ValueError(
                f"the weights sum to {rows.weight.sum():.6g} over {len(rows)} rows, so no split "
                f"can give both children min_child_weight={params.min_child_weight:g}. Scale the "
                "weights to a mean of 1 (weight / weight.mean()), or lower min_child_weight and "
                "reg_lambda."
            )
