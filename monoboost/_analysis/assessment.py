"""A model's predictions against labels: metrics, and actual against expected."""

from typing import Any, NamedTuple

import numpy as np

from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.raw_data import RawData
from monoboost._model.evaluation import scored
from monoboost._model.model import as_model
from monoboost._typing import Array


class CalibrationSeries(NamedTuple):
    """One output's calibration. Each array has an entry for each group of rows.

    The groups have about equal weight, and run from the lowest predictions to the highest.
    """

    name: str
    expected: Array
    actual: Array
    weight: Array


def output_names(model: Any) -> list[str]:
    """Return the name of each column of predictions; one empty name, if there is a single one."""
    if model.classes:
        return [str(label) for label in model.classes]
    if not isinstance(model.base_score, tuple):
        return [""]
    if model.loss._quantiles:
        return [f"quantile {alpha:g}" for alpha in model.loss._quantiles]
    return [f"output {k}" for k in range(len(model.base_score))]


class Assessment:
    """Labelled rows, with a model's predictions. With an exposure, both are per unit of it."""

    def __init__(self, source: Any, raw_data: RawData) -> None:
        self.model = model = as_model(source)
        self.rows, self._raw = scored(model, raw_data)
        targets = self.rows.targets
        self.y = targets.y
        self.weight = targets.weight_array()
        exposure = targets.exposure

        scores = self._raw
        if targets.count_exposure is not None:
            # A count loss reads the exposure as an offset of log(exposure), and leaves the labels
            # as totals. Undo that, to compare rates with the exposure as their weight.
            exposure = targets.count_exposure
            self.y = self.y / exposure
            self.weight = self.weight * exposure
            scores = scores - np.log(exposure)

        # The raw scores have a row for each output, and predictions have a column.
        scores = scores.T if isinstance(model.base_score, tuple) else scores[0]
        totals = model._response.finish(scores, False, None, exposure)
        self.predictions: Array = totals if exposure is None else totals / exposure

    def metrics(self) -> dict[str, float]:
        """Return the loss's default metric, and others that suit its task."""
        loss = self.model.loss
        y = self.y
        metrics = {}
        if loss._metric is not None:
            score = loss._scorer(self.rows.targets, ThreadPool(1))
            metrics[loss._metric.name] = score(loss, self._raw)
        if self.model.classes:
            metrics["accuracy"] = self._mean(self.predictions.argmax(axis=1) == y)
        elif loss._quantiles:
            for alpha, quantile in zip(loss._quantiles, self._by_output(), strict=True):
                metrics[f"share at or under the {alpha:g} quantile"] = self._mean(y <= quantile)
        elif loss._task != "ranking" and self.predictions.ndim == 1:
            metrics["mean actual"] = self._mean(y)
            metrics["mean expected"] = self._mean(self.predictions)
        if loss._task == "binary" and 0 < self._mean(y) < 1:  # the AUC needs both classes
            metrics["AUC"] = self._auc()
        return metrics

    def _auc(self) -> float:
        """Return the chance that a positive row outscores a negative one. A tie counts half."""
        _, ranks = np.unique(self.predictions, return_inverse=True)
        positives = np.bincount(ranks, self.weight * self.y)
        negatives = np.bincount(ranks, self.weight * (1 - self.y))
        negatives_below = negatives.cumsum() - negatives / 2
        return float((positives * negatives_below).sum() / positives.sum() / negatives.sum())

    def calibration(self, n_groups: int) -> list[CalibrationSeries]:
        """Return a series for each output. A quantile's actual is the share at or under it."""
        names = output_names(self.model)
        series = []
        for k, (name, expected) in enumerate(zip(names, self._by_output(), strict=True)):
            if self.model.classes:
                actual = self.y == k
            elif self.model.loss._quantiles:
                actual = self.y <= expected
            else:
                actual = self.y
            series.append(self._series(name, expected, actual, n_groups))
        return series

    def _series(
        self, name: str, expected: Array, actual: Array, n_groups: int
    ) -> CalibrationSeries:
        """Group the rows by their prediction, and return each group's weighted means."""
        # Rows with equal predictions stay together: they go to the group in which the middle of
        # their weight falls.
        _, ranks = np.unique(expected, return_inverse=True)
        rank_weights = np.bincount(ranks, self.weight)
        share_below = (rank_weights.cumsum() - rank_weights / 2) / rank_weights.sum()
        group_of_rank = (share_below * n_groups).astype(int).clip(max=n_groups - 1)
        # That can leave a group empty, so number them again without gaps.
        _, group_of_rank = np.unique(group_of_rank, return_inverse=True)
        groups = group_of_rank[ranks]

        weight = np.bincount(groups, self.weight)
        mean_expected = np.bincount(groups, self.weight * expected) / weight
        mean_actual = np.bincount(groups, self.weight * actual) / weight
        return CalibrationSeries(name, mean_expected, mean_actual, weight)

    def _by_output(self) -> Array:
        """Return the predictions with a row for each output, even if there is only one."""
        return np.atleast_2d(self.predictions.T)

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weight))
