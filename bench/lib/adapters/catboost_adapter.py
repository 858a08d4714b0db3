"""CatBoost: plain boosting for speed, and its own defaults for test loss."""

from functools import partial
from typing import Any

import catboost
import pandas as pd

from lib.adapters.base import Adapter, Predict, is_constrained_quantile
from lib.task import LEARNING_RATE, Task

LOSS_FUNCTIONS = {
    "squared_error": "RMSE",
    "logistic": "Logloss",
    "poisson": "Poisson",
    "tweedie": "Tweedie",
    "absolute_error": "MAE",
    "quantile": "MultiQuantile",
    "softmax": "MultiClass",
    "ranking": "LambdaMart",
}
# Under the other losses, the raw score is the prediction.
PREDICTION_TYPES = {
    "logistic": "Probability",
    "softmax": "Probability",
    "poisson": "Exponent",
    "tweedie": "Exponent",
}


def supports(task: Task) -> bool:
    return task.loss.name in LOSS_FUNCTIONS and not is_constrained_quantile(task)


def params(task: Task, threads: int, plain: bool = True) -> dict[str, Any]:
    """Return the settings. `plain` turns off what CatBoost does beyond the other libraries."""
    settings = {
        "loss_function": _loss_function(task),
        "iterations": task.rounds,
        "learning_rate": LEARNING_RATE,
        "thread_count": threads,
        "verbose": False,
        "allow_writing_files": False,
    }
    if task.constrained:
        settings["monotone_constraints"] = task.monotone
    if task.early_stopping_rounds:
        settings["early_stopping_rounds"] = task.early_stopping_rounds
    else:
        settings["use_best_model"] = False
    if not plain:
        return settings

    settings |= {
        "depth": task.depth,
        "border_count": task.bins - 2,
        "rsm": task.subsample,
        "l2_leaf_reg": 1,
        "boosting_type": "Plain",
        "bootstrap_type": "No",
        "random_strength": 0,
        "leaf_estimation_iterations": 1,
        "one_hot_max_size": 255,  # in place of its slower target statistics
    }
    if task.subsample < 1:
        settings |= {"bootstrap_type": "Bernoulli", "subsample": task.subsample}
    return settings


def train(task: Task, threads: int, plain: bool = True) -> catboost.CatBoost:
    eval_set = None
    if task.validation is not None:
        eval_set = _pool(task.validation)
    model = catboost.CatBoost(params(task, threads, plain))
    return model.fit(_pool(task), eval_set=eval_set)


def fit(task: Task, threads: int, plain: bool = True) -> Predict:
    model = train(task, threads, plain)
    prediction_type = PREDICTION_TYPES.get(task.loss.name, "RawFormulaVal")
    predict = partial(model.predict, prediction_type=prediction_type, thread_count=threads)
    if task.loss.name == "logistic":
        return lambda X: predict(X)[:, 1]
    return predict


def _loss_function(task: Task) -> str:
    name = LOSS_FUNCTIONS[task.loss.name]
    if task.loss.name == "tweedie":
        return f"{name}:variance_power={task.loss.power}"
    if task.loss.name == "quantile":
        return f"{name}:alpha={','.join(map(str, task.loss.alpha))}"
    return name


def _pool(task: Task) -> catboost.Pool:
    categories = None
    if isinstance(task.X, pd.DataFrame):
        categories = list(task.X.select_dtypes("category"))
    return catboost.Pool(
        task.X, task.rates, cat_features=categories, weight=task.rate_weight, group_id=task.query
    )


ADAPTER = Adapter(
    name="CatBoost",
    version=catboost.__version__,
    supports=supports,
    fast={"CatBoost": [fit]},
    accurate=[partial(fit, plain=False)],
)
