"""The constant raw score that suits some rows best, given their offsets."""

import math

import numpy as np

from monoboost._core.loss.losses import exps, log
from monoboost._core.numeric.statistics import mean
from monoboost._data.labels import read_only
from monoboost._losses.classes import Softmax, class_shares
from monoboost._losses.compiled import floats
from monoboost._losses.log_link import NO_EVENTS, LogLink
from monoboost._losses.protocol import Loss, inherits, renews_leaves
from monoboost._losses.ranking import Ranking
from monoboost._losses.regression import output_losses
from monoboost._losses.results import checked_derivatives, loss_number
from monoboost._model.rows import Targets
from monoboost._model.state import BaseScore
from monoboost._typing import Array

MAX_STEPS = 60
CLOSE = 1e-12


def best_constant(loss: Loss, labels: Targets, outputs: int | None = None) -> BaseScore:
    """Return the starting score."""
    if outputs is None:
        return _one_output(loss, labels)
    if isinstance(loss, Softmax):
        return _class_scores(loss, labels, outputs)
    return tuple(_one_output(own, labels.of_output(k)) for k, own in enumerate(output_losses(loss)))


def _one_output(loss: Loss, labels: Targets) -> float:
    y = labels.y
    offset = None if isinstance(loss, Ranking) else labels.offset
    if offset is not None and (renews_leaves(loss) or getattr(loss, "_of_residuals", False)):
        y = read_only(y - offset)
        offset = None
    if isinstance(loss, LogLink) and inherits(loss, "grad_hess", LogLink):
        is_rate = labels.exposure is not None and inherits(loss, "init_score", LogLink)
        if offset is not None or is_rate:
            return _log_mean(loss, labels)
    score = loss_number(loss, "init_score", loss.init_score(y, labels.weight_array()))
    if offset is None:
        return score
    return _level_point(loss, labels, offset, score - mean(offset, labels.weight))


def _log_mean(loss: LogLink, labels: Targets) -> float:
    """Return the score at which the gradients of a log-link loss add up to 0."""
    offset = np.zeros(len(labels.y)) if labels.offset is None else labels.offset
    centre = mean(offset, labels.weight)
    observed = labels.exposed(labels.y * exps((1 - loss.power) * (offset - centre)))
    expected = labels.exposed(exps((2 - loss.power) * (offset - centre)))
    return (
        log(mean(observed, labels.weight) or NO_EVENTS)
        - log(mean(expected, labels.weight))
        - centre
    )


def _level_point(loss: Loss, labels: Targets, offset: Array, score: float) -> float:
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


def _class_scores(loss: Softmax, labels: Targets, count: int) -> tuple[float, ...]:
    """Return the scores at which each class's mean probability is its share."""
    wanted = scores = np.array(list(map(log, class_shares(labels.y, labels.weight, count))))
    if labels.offset is None:
        return tuple(scores.tolist())
    for _ in range(MAX_STEPS):
        shares = loss.transform(labels.offset + scores)
        step = wanted - [log(mean(floats(own), labels.weight)) for own in shares.T]
        scores = scores + step
        if np.abs(step).max() < CLOSE:
            break
    return tuple(scores.tolist())
