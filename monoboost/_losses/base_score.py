"""The constant raw score that suits some rows best, given their offsets."""

import math
from typing import TYPE_CHECKING

from monoboost._core.numeric.statistics import mean
from monoboost._data.input.vectors import read_only
from monoboost._data.targets.targets import Targets
from monoboost._losses.results import checked_derivatives, loss_number
from monoboost._typing import Array

if TYPE_CHECKING:  # it imports this module
    from monoboost._losses.protocol import Loss

MAX_STEPS = 60
CLOSE = 1e-12


def best_constant(loss: "Loss", targets: Targets) -> float:
    """Return the starting score of a loss with one output."""
    y = targets.y
    offset = targets.offset
    if offset is not None and (loss._renews_leaves or loss._of_residuals):
        y = read_only(y - offset)
        offset = None
    score = loss_number(loss, "init_score", loss.init_score(y, targets.weight_array()))
    if offset is None:
        return score
    return _zero_of_gradient(loss, targets, offset, score - mean(offset, targets.weight))


def _zero_of_gradient(loss: "Loss", targets: Targets, offset: Array, score: float) -> float:
    """Return the score at which the mean gradient is 0, by Newton's method inside a bracket."""
    low = -math.inf
    high = math.inf
    max_step = 1.0  # doubles each time, so that a flat hessian cannot throw the score far
    for _ in range(MAX_STEPS):
        grad, hess = checked_derivatives(loss, targets.y, offset + score)
        gradient = mean(targets.exposed(grad), targets.weight)
        hessian = mean(targets.exposed(hess), targets.weight)
        size = min(abs(gradient) / hessian, max_step) if hessian else max_step
        if gradient == 0 or size <= CLOSE * max(1, abs(score)):
            break
        if gradient > 0:
            high = score
        else:
            low = score
        score -= math.copysign(size, gradient)
        if not low < score < high:
            score = (low + high) / 2
        max_step *= 2
    return score
