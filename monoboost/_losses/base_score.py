"""The constant raw score that suits some rows best, given their offsets."""

import math
from typing import TYPE_CHECKING

from monoboost._core.numeric.statistics import mean
from monoboost._data.dataset import Targets
from monoboost._data.input.vectors import read_only
from monoboost._losses.results import checked_derivatives, loss_number
from monoboost._typing import Array

if TYPE_CHECKING:  # it imports this module
    from monoboost._losses.protocol import Loss

MAX_STEPS = 60
CLOSE = 1e-12


def best_constant(loss: "Loss", labels: Targets) -> float:
    """Return the starting score of a loss with one output."""
    y = labels.y
    offset = labels.offset
    if offset is not None and (loss._renews_leaves or loss._of_residuals):
        y = read_only(y - offset)
        offset = None
    score = loss_number(loss, "init_score", loss.init_score(y, labels.weight_array()))
    if offset is None:
        return score
    return _level_point(loss, labels, offset, score - mean(offset, labels.weight))


def _level_point(loss: "Loss", labels: Targets, offset: Array, score: float) -> float:
    """Return where the mean gradient is 0, by Newton's method inside a bracket."""
    low = -math.inf
    high = math.inf
    reach = 1.0
    for _ in range(MAX_STEPS):
        derivatives = checked_derivatives(loss, labels.y, offset + score)
        slope, bend = (mean(labels.exposed(part), labels.weight) for part in derivatives)
        step = math.copysign(min(abs(slope) / bend, reach) if bend else reach, -slope)
        if slope == 0 or abs(step) <= CLOSE * max(1, abs(score)):
            break
        low, high = (low, score) if slope > 0 else (score, high)
        score = score + step if low < score + step < high else (low + high) / 2
        reach = 2 * reach
    return score
