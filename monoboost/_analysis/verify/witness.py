"""Two rows that show a violation, in plain numbers and the user's own labels."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, TypeAlias

import numpy as np

from monoboost._analysis.verify.findings import Finding
from monoboost._core.verify.regions import Region
from monoboost._data.features.feature import Feature
from monoboost._model.model import Model
from monoboost._model.state import ModelState
from monoboost._typing import Array

RowPair: TypeAlias = tuple[list[float], list[float]]  # encoded rows; the lower value comes first

MAX_DIGITS = 17  # enough to tell any two doubles apart
HUGE = 1e30  # a threshold of this size only sets infinite or missing values apart


def readable_value(low: float, high: float, near: float, feature: Feature) -> float:
    """Return an ordinary value from low to high, in few digits and close to `near`.

    It is a whole number if there is one, since a column of counts holds no others.
    """
    near = min(max(near, low), high)
    if feature.levels:
        return float(math.floor(near))

    rounded = []
    min_digits = 2 if feature.kind == "number" else 9  # a time in two digits is years away
    for digits in range(min_digits, MAX_DIGITS):
        for rounding in (ROUND_FLOOR, ROUND_CEILING):
            rounded.append(float(Context(digits, rounding).create_decimal(near)))

    whole = [value for value in rounded if value.is_integer()]
    if math.isfinite(near):
        # The nearest whole numbers may all be special codes, so go far enough to pass those.
        for distance in range(len(feature.special) + 1):
            whole.append(float(math.floor(near) - distance))
            whole.append(float(math.ceil(near) + distance))

    for value in (*whole, *rounded):
        if low <= value <= high and value not in feature.special:
            return value + 0.0  # turns -0.0 into 0.0
    return high if near in feature.special else near


class Witnesses:
    """Picks pairs of inputs from a region, and checks them by predicting them."""

    def __init__(self, model: Model, region: Region) -> None:
        self._model = model
        self._region = region
        self._schema = model._state.schema
        self._typical = _typical_values(model._state)

    def rows(self, feature: int, intervals: Array) -> RowPair:
        """Return two encoded rows, whose values of this feature lie in these two (low, high)."""
        lower = [self._value_in_region(j) for j in range(self._schema.n_features)]
        upper = lower.copy()
        # Both values keep close to the threshold between the intervals.
        definition = self._schema.features[feature]
        (low, just_below), (just_above, high) = intervals.tolist()
        lower[feature] = readable_value(low, just_below, just_below, definition)
        upper[feature] = readable_value(just_above, high, just_above, definition)
        return lower, upper

    def _value_in_region(self, j: int) -> float:
        """Return an ordinary value if the region holds one; else a code, or else missing."""
        low, high, codes = self._region.holds(j)
        if low <= high:
            return readable_value(low, high, self._typical[j], self._schema.features[j])
        return float(codes[0]) if len(codes) else math.nan

    def violation(self, rows: RowPair, direction: int) -> tuple[float, float] | None:
        """Return both rows' predictions in the output that goes most the wrong way, if any does."""
        lower, upper = rows
        before = np.ravel(self._predict(lower))
        after = np.ravel(self._predict(upper))
        with np.errstate(over="ignore", invalid="ignore"):
            is_wrong = direction * before > direction * after
            sizes = np.where(is_wrong, np.abs(before - after), 0)
        if not sizes.any():
            return None
        worst = sizes.argmax()
        return before[worst].item(), after[worst].item()

    def _predict(self, row: list[float]) -> Any:
        score = self._model._forest.raw_score(row)
        return self._model._response.monotone_form(score, None, None)

    def finding(self, rows: RowPair, feature: int, direction: int) -> Finding:
        """Return the violation that these rows show, if they still do once they hold labels."""
        schema = self._schema
        lower = self._decoded(rows[0])
        upper = self._decoded(rows[1])
        # A date is coarser than the double behind it, so predict what the user will be shown.
        encoded_again = schema.row(lower, plain=False), schema.row(upper, plain=False)
        predictions = self.violation(encoded_again, direction)
        if predictions is None:
            return Finding("undecided", direction, "it breaks only at times that no date can hold")
        before, after = _distinct_texts(*predictions)
        verb = "falls" if direction > 0 else "rises"
        reason = (
            f"from {lower[feature]} to {upper[feature]}, "
            f"a prediction {verb} from {before} to {after}"
        )
        return Finding("violated", direction, reason, (lower, upper))

    def _decoded(self, row: list[float]) -> list[Any]:
        features = self._schema.features
        return [feature.decode_value(value) for feature, value in zip(features, row, strict=True)]


def _distinct_texts(first: float, second: float) -> tuple[str, str]:
    """Return two numbers in six digits, or in as many more as it takes to tell them apart."""
    for digits in range(6, MAX_DIGITS + 1):
        first_text = f"{first:.{digits}g}"
        second_text = f"{second:.{digits}g}"
        if first_text != second_text:
            break
    return first_text, second_text


def _typical_values(state: ModelState) -> list[float]:
    """Return each feature's median threshold, or 0 if it has none."""
    nodes = state.trees.nodes
    is_threshold_split = (nodes["feature"] >= 0) & (nodes["is_set"] == 0)
    splits = nodes[is_threshold_split & (abs(nodes["threshold"]) < HUGE)]

    # Sorted by feature and then by threshold, each feature's thresholds form one run.
    order = np.lexsort((splits["threshold"], splits["feature"]))
    thresholds = splits["threshold"][order]
    used, run_lengths = np.unique(splits["feature"], return_counts=True)
    run_lasts = run_lengths.cumsum() - 1
    medians = thresholds[run_lasts - run_lengths // 2]

    typical = [0.0] * state.schema.n_features
    for j, median in zip(used.tolist(), medians.tolist(), strict=True):
        typical[j] = median
    return typical
