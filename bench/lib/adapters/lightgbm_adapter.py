"""LightGBM, set to grow the same trees as XGBoost: to a depth, with no least size of leaf."""

from functools import partial
from typing import Any

import lightgbm
import numpy as np

from lib.adapters.base import (
    Adapter,
    Predict,
    fit_each_quantile,
    has_several_quantiles,
    is_constrained_quantile,
)
from lib.task import LEARNING_RATE, Task

OBJECTIVES = {
    "squared_error": "regression",
    "logistic": "binary",
    "poisson": "poisson",
    "gamma": "gamma",
    "tweedie": "tweedie",
    "absolute_error": "l1",
    "quantile": "quantile",
    "softmax": "multiclass",
    "ranking": "lambdarank",
}

# Naming the layout spares LightGBM its own trial of both. Which is faster depends on the table.
LAYOUTS = ({"force_row_wise": True}, {"force_col_wise": True})
# Its own least leaf of 20 rows is more accurate than the speed benchmark's 1.
ACCURATE = {"monotone_constraints_method": "advanced", "min_data_in_leaf": 20}
ITS_DEFAULTS = {"lambda_l2": 0, "min_sum_hessian_in_leaf": 1e-3, "num_leaves": 31}


def supports(task: Task) -> bool:
    return task.loss.name in OBJECTIVES and not is_constrained_quantile(task)


def params(task: Task, threads: int, **changes: Any) -> dict[str, Any]:
    settings = {
        "objective": OBJECTIVES[task.loss.name],
        "monotone_constraints": task.monotone,
        "learning_rate": LEARNING_RATE,
        "max_depth": task.depth,
        "num_leaves": 2**task.depth,
        "max_bin": task.bins - 1,
        "bagging_fraction": task.subsample,
        "bagging_freq": int(task.subsample < 1),
        "feature_fraction": task.subsample,
        "lambda_l2": 1,
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 1,
        "num_threads": threads,
        "verbose": -1,
    }
    if task.loss.name == "tweedie":
        settings["tweedie_variance_power"] = task.loss.power
    if task.loss.name == "quantile":
        settings["alpha"] = task.loss.alpha
    if task.loss.name == "softmax":
        settings["num_class"] = task.n_classes
    if task.loss.name == "ranking":
        settings["eval_at"] = [10]
    settings |= changes
    if not task.constrained:  # its quantile losses refuse even constraints that are all 0
        settings = {key: value for key, value in settings.items() if "monotone" not in key}
    return settings


def train(
    task: Task, threads: int, init_model: lightgbm.Booster | None = None, **changes: Any
) -> lightgbm.Booster:
    data = _dataset(task)
    valid_sets = None
    if task.validation is not None:
        valid_sets = [_dataset(task.validation, data)]
    callbacks = None
    if task.early_stopping_rounds:
        callbacks = [lightgbm.early_stopping(task.early_stopping_rounds, verbose=False)]
    return lightgbm.train(
        params(task, threads, **changes),
        data,
        task.rounds,
        valid_sets=valid_sets,
        init_model=init_model,
        callbacks=callbacks,
    )


def fit(task: Task, threads: int, **changes: Any) -> Predict | None:
    if has_several_quantiles(task):
        return fit_each_quantile(partial(fit, **changes), task, threads)
    try:
        booster = train(task, threads, **changes)
    except lightgbm.basic.LightGBMError:  # some settings fail a check of its own
        return None
    return partial(booster.predict, num_threads=threads)


def _dataset(task: Task, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
    query_sizes = None
    if task.query is not None:
        _, query_sizes = np.unique(task.query, return_counts=True)
    return lightgbm.Dataset(
        task.X, task.rates, reference=reference, weight=task.rate_weight, group=query_sizes
    )


ADAPTER = Adapter(
    name="LightGBM",
    version=lightgbm.__version__,
    supports=supports,
    fast={
        "LightGBM": [partial(fit, **layout) for layout in LAYOUTS],
        "LightGBM quantised": [
            partial(fit, **layout, use_quantized_grad=True) for layout in LAYOUTS
        ],
    },
    accurate=[partial(fit, **ACCURATE), partial(fit, **ACCURATE, **ITS_DEFAULTS)],
)
