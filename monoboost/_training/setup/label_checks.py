"""The scale of the weights, and the warning about one huge label."""

from typing import NamedTuple

import numpy as np

from monoboost._core.numeric.statistics import largest, mean, total
from monoboost._data.input.vectors import read_only
from monoboost._data.targets.targets import Targets
from monoboost._losses.protocol import Loss
from monoboost._params import Params

HUGE_SHARE = 0.15  # of the total, in one row
HUGE_FACTOR = 100  # times the mean of the other labels above 0


def with_unit_weights(targets: Targets, params: Params) -> Targets:
    """Return labels whose weights have a mean of 1 or more, and whose exposures have one of 1.

    `min_child_weight` and `reg_lambda` are in units of weight, so weights that only say which rows
    matter more, such as those that add up to 1, would otherwise stop the fit. Larger weights may
    count rows, and stay. Plain boosting takes any as they are.
    """
    weight = targets.weight
    if weight is not None and params.refit != 0 and (average := mean(weight, None)) < 1:
        targets = targets._replace(weight=read_only(weight / average))
    if targets.exposure is not None:
        relative = targets.exposure / mean(targets.exposure, targets.weight)
        targets = targets._replace(exposure=read_only(relative))
    return targets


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


def huge_label(targets: Targets, loss: Loss, params: Params) -> HugeLabel | None:
    """Return the row that could raise every prediction, if it is among this worker's."""
    if not (loss._link.name == "exp" and params.balance):
        return None
    weight = targets.weight_array()
    totals = targets.y * weight
    whole = total(totals, None)
    top = largest(totals)
    others_weight = total(weight * ((targets.y > 0) & (totals < top)), None)
    if not (others_weight and HUGE_SHARE * whole <= top < np.inf and (totals == top).any()):
        return None
    row = int(totals.argmax())
    is_huge = targets.y[row] > HUGE_FACTOR * (whole - top) / others_weight
    return HugeLabel(row, top / whole) if is_huge else None
