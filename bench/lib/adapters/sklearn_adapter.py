"""scikit-learn's histogram gradient boosting."""

from typing import Any

import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from lib.adapters.base import (
    Adapter,
    Predict,
    fit_each_quantile,
    has_several_quantiles,
    is_constrained_quantile,
)
from lib.task import LEARNING_RATE, Task

# It calls these as we do.
REGRESSION_LOSSES = ("squared_error", "poisson", "gamma", "absolute_error", "quantile")
CLASSIFICATION_LOSSES = ("logistic", "softmax")
MAX_BINS = 256  # 255, and one for missing values


def supports(task: Task) -> bool:
    if task.bins > MAX_BINS or task.subsample < 1 or is_constrained_quantile(task):
        return False
    return task.loss.name in REGRESSION_LOSSES + CLASSIFICATION_LOSSES


def estimator(task: Task) -> Any:
    """Return the estimator for a task, not yet fitted."""
    settings = {
        "monotonic_cst": task.monotone,
        "max_iter": task.rounds,
        "learning_rate": LEARNING_RATE,
        "max_depth": task.depth,
        "max_leaf_nodes": None,
        "min_samples_leaf": 1,
        "l2_regularization": 1,
        "early_stopping": False,
    }
    if task.validation is not None:
        # It scores validation rows only for early stopping, so that is on even if it cannot stop.
        settings["early_stopping"] = True
        settings["n_iter_no_change"] = task.early_stopping_rounds or task.rounds
    if task.loss.name == "softmax":
        settings["monotonic_cst"] = None
    if task.loss.name == "quantile":
        settings["quantile"] = task.loss.alpha
    if task.loss.name in CLASSIFICATION_LOSSES:
        return HistGradientBoostingClassifier(**settings)
    return HistGradientBoostingRegressor(task.loss.name, **settings)


def fit(task: Task, threads: int) -> Predict | None:
    if has_several_quantiles(task):
        return fit_each_quantile(fit, task, threads)
    validation = {}
    if task.validation is not None:
        held = task.validation
        validation = {"X_val": held.X, "y_val": held.rates, "sample_weight_val": held.rate_weight}
    model = estimator(task)
    with threadpool_limits(threads):
        model.fit(task.X, task.rates, task.rate_weight, **validation)
    if task.loss.name == "logistic":
        return lambda X: model.predict_proba(X)[:, 1]
    return getattr(model, "predict_proba", model.predict)


ADAPTER = Adapter(
    name="scikit-learn",
    version=sklearn.__version__,
    supports=supports,
    fast={"scikit-learn": [fit]},
    accurate=[],
)
