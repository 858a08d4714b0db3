"""What an adapter provides, and what several of them share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import monoboost as mb
from lib.task import Task

# From features to means, probabilities, rates, quantiles or scores, by the library's quickest way.
Predict = Callable[[Any], np.ndarray]

# From a task and a number of threads to a model's Predict, or to None if the library fails.
Fit = Callable[[Task, int], Predict | None]


@dataclass(frozen=True)
class Adapter:
    """A peer, as the benchmarks see it."""

    name: str
    version: str
    # Whether it has the task's loss and options, and would keep the directions under them.
    supports: Callable[[Task], bool]
    # For speed: each column of a table, and its settings, of which the fastest counts. One column
    # has the peer's own name. Another may be a mode that changes the model, as quantising does.
    fast: dict[str, list[Fit]]
    # For test loss: its settings, with the usual best first. With none, it takes no part.
    accurate: list[Fit]


def is_constrained_quantile(task: Task) -> bool:
    """Tell whether this is a task on which most peers would not keep the directions."""
    return task.loss.name in ("quantile", "absolute_error") and task.constrained


def has_several_quantiles(task: Task) -> bool:
    return task.loss.name == "quantile" and isinstance(task.loss.alpha, tuple)


def fit_each_quantile(fit: Fit, task: Task, threads: int) -> Predict | None:
    """Fit a model for each quantile, for a library that fits one at a time."""
    predictors = [fit(replace(task, loss=mb.Quantile(alpha)), threads) for alpha in task.loss.alpha]
    if None in predictors:
        return None

    def predict(X: Any) -> np.ndarray:
        quantiles = np.column_stack([predictor(X) for predictor in predictors])
        return np.sort(quantiles)  # separate models can cross

    return predict
