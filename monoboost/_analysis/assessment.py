"""A model's predictions against labels: metrics, and actual against expected."""

from typing import Any, NamedTuple

import numpy as np

from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.inputs import Input
from monoboost._data.terms import read_term
from monoboost._model.evaluation import scored
from monoboost._model.model import as_model
from monoboost._model.row_checks import dropped_rows
from monoboost._model.rows import RawData
from monoboost._typing import Array


class CalibrationSeries(NamedTuple):
    """Groups of rows with about equal weight, from the lowest prediction to the highest."""

    name: str
    expected: Array
    actual: Array
    weight: Array


def output_names(model: Any) -> list[str]:
    """Return the name of each column of predictions; one empty name, if there is a single one."""
    if model.classes or not isinstance(model.base_score, tuple):
        return list(map(str, model.classes or [""]))
    alphas = model.loss._quantiles
    return [
        f"quantile {alphas[k]:g}" if alphas else f"output {k}" for k in range(len(model.base_score))
    ]


class Assessment:
    """Labelled rows, with a model's predictions. With an exposure, both are per unit of it."""

    def __init__(self, source: Any, given: RawData) -> None:
        self.model = model = as_model(source)
        X = Input(given.X)
        given = given.like(model._state.outcome, "training")
        dropped = dropped_rows(given, X)
        self.rows, self._raw = scored(model, given)
        kept = slice(None) if dropped is None else ~dropped
        labels = self.rows.labels
        self.y = labels.y
        self.weight = labels.weight_array()
        scores = self._raw
        exposure = given.exposure
        units = 1.0 if exposure is None else read_term("exposure", exposure, X)[kept]
        if exposure is not None and model.loss._is_of_counts:  # it came as an offset
            self.y = self.y / units
            self.weight = self.weight * units
            scores = scores - np.log(units)
        scores = scores.T if isinstance(model.base_score, tuple) else scores[0]
        totals = model._response.finish(scores, False, None, None if exposure is None else units)
        self.predictions: Array = totals if exposure is None else totals / units

    def metrics(self) -> dict[str, float]:
        """Return the loss's own metric, and others that suit it."""
        loss = self.model.loss
        y = self.y
        predictions = self.predictions
        found = {}
        if loss._metric_name is not None:
            score = loss._scorer(self.rows.labels, ThreadPool(1))
            found[loss._metric_name] = score(loss, self._raw)
        if self.model.classes:
            found["accuracy"] = self._mean(predictions.argmax(axis=1) == y)
        elif loss._quantiles:
            for alpha, quantile in self._quantiles():
                found[f"share at or under the {alpha:g} quantile"] = self._mean(y <= quantile)
        elif loss._task != "ranking" and predictions.ndim == 1:
            found["mean actual"] = self._mean(y)
            found["mean expected"] = self._mean(predictions)
        if loss._task == "binary" and 0 < self._mean(y) < 1:
            places = np.unique(predictions, return_inverse=True)[1]
            ones, zeros = (np.bincount(places, self.weight * share) for share in (y, 1 - y))
            found["AUC"] = float(
                (ones * (zeros.cumsum() - zeros / 2)).sum() / ones.sum() / zeros.sum()
            )
        return found

    def calibration(self, groups: int) -> list[CalibrationSeries]:
        """Return a series for each output. A quantile's actual is the share at or under it."""
        names = output_names(self.model)
        y = self.y
        if self.model.classes:
            pairs = [(column, y == k) for k, column in enumerate(self.predictions.T)]
        elif self.model.loss._quantiles:
            pairs = [(column, y <= column) for _, column in self._quantiles()]
        else:
            pairs = [(column, y) for column in np.atleast_2d(self.predictions.T)]
        return [self._series(name, *pair, groups) for name, pair in zip(names, pairs, strict=True)]

    def _series(self, name: str, expected: Array, actual: Array, groups: int) -> CalibrationSeries:
        places = np.unique(expected, return_inverse=True)[1]  # equal predictions stay together
        sizes = np.bincount(places, self.weight)
        parts = (
            ((sizes.cumsum() - sizes / 2) / sizes.sum() * groups).astype(int).clip(max=groups - 1)
        )
        group = np.unique(parts, return_inverse=True)[1][places]
        weight, expected, actual = (
            np.bincount(group, self.weight * values) for values in (1, expected, actual)
        )
        return CalibrationSeries(name, expected / weight, actual / weight, weight)

    def _quantiles(self) -> list[tuple[float, Array]]:
        alphas = self.model.loss._quantiles
        return list(zip(alphas, np.atleast_2d(self.predictions.T), strict=True))

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weight))
