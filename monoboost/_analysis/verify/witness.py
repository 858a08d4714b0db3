"""Two rows that show a violation, in plain numbers and the user's own labels."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from monoboost._analysis.verify.findings import Finding
from monoboost._core.verify.regions import Region
from monoboost._data.feature import Feature
from monoboost._model.model import Model
from monoboost._model.state import ModelState
from monoboost._typing import Array


def plainest(low: float, high: float, near: float, feature: Feature) -> float:
    """Return an ordinary value from low to high, in few digits and close to `near`.

    It is a whole number if there is one, since a column of counts holds no others.
    """
    near = min(max(near, low), high)
    if feature.levels:
        return float(math.floor(near))
    candidates = []
    fewest = 2 if feature.kind == "number" else 9  # a time in two digits is years away
    for digits in range(fewest, 17):
        for rounding in (ROUND_FLOOR, ROUND_CEILING):
            candidates.append(float(Context(digits, rounding).create_decimal(near)))
    whole = [value for value in candidates if value.is_integer()]
    for step in range(len(feature.special) + 1 if math.isfinite(near) else 0):
        whole += [float(math.floor(near) - step), float(math.ceil(near) + step)]
    for value in (*whole, *candidates):
        if low <= value <= high and value not in feature.special:
            return value + 0.0
    return high if near in feature.special else near


class Witnesses:
    """Picks inputs from a region, and judges them by predicting them."""

    def __init__(self, model: Model, region: Region) -> None:
        self._model = model
        self._region = region
        self._schema = model._state.schema
        self._typical = _typical_values(model._state)

    def rows(self, feature: int, cells: Array) -> tuple[list[float], list[float]]:
        """Return two encoded rows, whose values of this feature lie in these two (low, high)."""
        row = []
        features = self._schema.features
        for j, definition in enumerate(features):
            low, high, codes = self._region.holds(j)
            other = float(codes[0]) if len(codes) else math.nan
            row.append(plainest(low, high, self._typical[j], definition) if low <= high else other)
        (first, below), (above, last) = cells.tolist()
        lower = row.copy()
        upper = row
        lower[feature] = plainest(first, below, below, features[feature])
        upper[feature] = plainest(above, last, above, features[feature])
        return lower, upper

    def fall(
        self, rows: tuple[list[float], list[float]], direction: int
    ) -> tuple[float, float] | None:
        """Return both rows' predictions in the output that goes most the wrong way, if any does."""
        first, second = (np.ravel(self._predict(row)) for row in rows)
        with np.errstate(over="ignore", invalid="ignore"):
            drops = np.where(direction * first > direction * second, np.abs(first - second), 0)
        return (
            (first[drops.argmax()].item(), second[drops.argmax()].item()) if drops.any() else None
        )

    def _predict(self, row: list[float]) -> Any:
        score = self._model._forest.raw_score(row)
        return self._model._response.monotone_form(score, None, None)

    def finding(
        self, rows: tuple[list[float], list[float]], feature: int, direction: int
    ) -> Finding:
        """Return the violation that these rows show, if they still do once they hold labels."""
        features = self._schema.features
        schema = self._schema
        lower, upper = (
            [feature.decode_value(v) for feature, v in zip(features, row, strict=True)]
            for row in rows
        )
        fall = self.fall(
            (schema.row(lower, plain=False), schema.row(upper, plain=False)), direction
        )
        if fall is None:
            return Finding("undecided", direction, "it breaks only at times that no date can hold")
        digits = next(n for n in range(6, 18) if f"{fall[0]:.{n}g}" != f"{fall[1]:.{n}g}")
        first, second = (f"{prediction:.{digits}g}" for prediction in fall)
        moves = f"{'falls' if direction > 0 else 'rises'} from {first} to {second}"
        reason = f"from {lower[feature]} to {upper[feature]}, a prediction {moves}"
        return Finding("violated", direction, reason, (lower, upper))


def _typical_values(state: ModelState) -> list[float]:
    """Return each feature's median threshold, or 0."""
    nodes = state.trees.nodes
    typical = [0.0] * state.schema.n_features
    nodes = nodes[
        (nodes["feature"] >= 0) & (nodes["is_set"] == 0) & (abs(nodes["threshold"]) < 1e30)
    ]
    thresholds = nodes["threshold"][np.lexsort((nodes["threshold"], nodes["feature"]))]
    used, counts = np.unique(nodes["feature"], return_counts=True)
    for j, middle in zip(
        used.tolist(), thresholds[counts.cumsum() - 1 - counts // 2].tolist(), strict=True
    ):
        typical[j] = middle
    return typical
