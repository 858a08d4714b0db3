"""The scale of the weights and of the labels: what is put right, and what is warned of."""

from typing import NamedTuple

import numpy as np

from monoboost._core.numeric.statistics import largest, mean, quantile, total
from monoboost._data.labels import read_only
from monoboost._losses.log_link import LogLink
from monoboost._losses.protocol import Loss
from monoboost._losses.regression import Huber
from monoboost._model.rows import Targets
from monoboost._params import Params
from monoboost._typing import Array

HUGE_SHARE = 0.15  # of the total, in one row
HUGE_FACTOR = 100  # times the mean of the other labels above 0

# Huber's delta for 95% efficiency on normal errors is 1.345 standard deviations, and one of those
# is 1.4826 median absolute deviations.
DELTA_PER_DEVIATION = 1.345 * 1.4826
MIN_REACH = 1.5  # median absolute deviations that a fit must be able to move a prediction


def with_unit_weights(labels: Targets, params: Params) -> Targets:
    """Return labels whose weights have a mean of 1 or more, and whose exposures have one of 1.

    `min_child_weight` and `reg_lambda` are in units of weight, so weights that only say which rows
    matter more, such as those that add up to 1, would otherwise stop the fit. Larger weights may
    count rows, and stay. Plain boosting takes any as they are.
    """
    weight = labels.weight
    if weight is not None and params.refit != 0 and (average := mean(weight, None)) < 1:
        labels = labels._replace(weight=read_only(weight / average))
    if labels.exposure is not None:
        relative = labels.exposure / mean(labels.exposure, labels.weight)
        labels = labels._replace(exposure=read_only(relative))
    return labels


class HugeLabel(NamedTuple):
    """A row that holds a large share of a log-link model's total."""

    row: int
    share: float

    def message(self, where: str) -> str:
        """Return the warning, given what the caller calls the row."""
        return (
            f"{where} alone holds {self.share:.0%} of the total of y. Predictions are shifted to "
            "add up to that total, so this one label can raise all of them. Cap it, or set "
            "balance=False to turn the shift off."
        )


def huge_label(labels: Targets, loss: Loss, params: Params) -> HugeLabel | None:
    """Return the row that could raise every prediction, if it is among this worker's."""
    if not (isinstance(loss, LogLink) and params.balance):
        return None
    weight = labels.weight_array()
    totals = labels.y * weight
    whole = total(totals, None)
    top = largest(totals)
    others_weight = total(weight * ((labels.y > 0) & (totals < top)), None)
    if not (others_weight and HUGE_SHARE * whole <= top < np.inf and (totals == top).any()):
        return None
    row = int(totals.argmax())
    is_huge = labels.y[row] > HUGE_FACTOR * (whole - top) / others_weight
    return HugeLabel(row, top / whole) if is_huge else None


def typical_deviation(labels: Targets) -> float:
    """Return the median distance of y from its median; the mean one if most labels are equal."""
    y: Array = labels.y if labels.offset is None else labels.y - labels.offset
    distances = np.abs(y - quantile(y, labels.weight, 0.5))
    return quantile(distances, labels.weight, 0.5) or mean(distances, labels.weight)


def huber_for(labels: Targets) -> Huber:
    """Return the Huber loss whose delta suits these labels."""
    return Huber(DELTA_PER_DEVIATION * typical_deviation(labels) or 1.0)


def small_delta(loss: Loss, labels: Targets, params: Params) -> list[str]:
    """Return a warning if Huber's delta keeps the fit from reaching the labels."""
    if not isinstance(loss, Huber) or loss.delta is None:
        return []
    # A fit that is short or slow by choice is judged as if it had the default length.
    reach = loss.delta * max(params.n_estimators * params.learning_rate, 10)
    deviation = typical_deviation(labels)
    if reach >= MIN_REACH * deviation:
        return []
    return [
        f"Huber's delta={loss.delta:g} lets the fit move a prediction by about {reach:.3g} at "
        f"most, but y typically lies {deviation:.3g} from its median. delta is in the units of "
        "y; loss='huber' chooses it from the labels."
    ]
