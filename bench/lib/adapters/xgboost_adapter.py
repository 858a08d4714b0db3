"""XGBoost, from a QuantileDMatrix and with `inplace_predict`, which are its quickest ways."""

from functools import partial
from typing import Any

import xgboost

from lib.adapters.base import Adapter, Predict
from lib.task import LEARNING_RATE, Task

OBJECTIVES = {
    "squared_error": "reg:squarederror",
    "logistic": "binary:logistic",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
    "absolute_error": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
    "softmax": "multi:softprob",
    "ranking": "rank:ndcg",
}


def supports(task: Task) -> bool:
    return task.loss.name in OBJECTIVES


def params(task: Task, threads: int) -> dict[str, Any]:
    settings = {
        "objective": OBJECTIVES[task.loss.name],
        "eta": LEARNING_RATE,
        "max_depth": task.depth,
        "tree_method": "hist",
        "max_bin": task.bins,
        "subsample": task.subsample,
        "colsample_bytree": task.subsample,
        "nthread": threads,
    }
    if task.constrained:
        settings["monotone_constraints"] = tuple(task.monotone)
    if task.loss.name == "tweedie":
        settings["tweedie_variance_power"] = task.loss.power
    if task.loss.name == "quantile":
        settings["quantile_alpha"] = list(task.loss.alpha)
    if task.loss.name == "softmax":
        settings["num_class"] = task.n_classes
    if task.loss.name == "ranking" and task.validation is not None:
        settings["eval_metric"] = "ndcg@10"
    return settings


def train(task: Task, threads: int, **options: Any) -> xgboost.Booster:
    """Return the booster. `options` go to `xgboost.train`."""

    def matrix(rows: Task, reference: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
        return xgboost.QuantileDMatrix(
            rows.X,
            rows.rates,
            weight=rows.rate_weight,
            qid=rows.query,
            ref=reference,
            max_bin=task.bins,
            enable_categorical=True,
            nthread=threads,
        )

    data = matrix(task)
    evals = None
    if task.validation is not None:
        evals = [(matrix(task.validation, data), "validation")]
    return xgboost.train(
        params(task, threads),
        data,
        task.rounds,
        evals=evals,
        early_stopping_rounds=task.early_stopping_rounds,
        verbose_eval=False,
        **options,
    )


def fit(task: Task, threads: int) -> Predict:
    booster = train(task, threads)
    if task.early_stopping_rounds:  # the booster keeps the rounds after its best one
        return partial(booster.inplace_predict, iteration_range=(0, booster.best_iteration + 1))
    return booster.inplace_predict


ADAPTER = Adapter(
    name="XGBoost",
    version=xgboost.__version__,
    supports=supports,
    fast={"XGBoost": [fit]},
    accurate=[fit],
)
