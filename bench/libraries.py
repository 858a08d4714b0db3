"""Each library's fastest way from a raw array to a model, at the same settings.

A fit returns the library's quickest batch prediction function, or None if it cannot do the task.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import monoboost as mb
from tasks import Task

Predict = Callable[[np.ndarray], np.ndarray]
Fit = Callable[[Task, int], Predict | None]
RATE = 0.1
OURS = "monoboost"


def monoboost_model(
    task: Task, threads: int, method: str = "hist", refit: int | None = 0
) -> mb.Model:
    params = mb.Params(
        loss=task.loss,
        monotone=task.monotone,
        n_estimators=task.rounds,
        learning_rate=RATE,
        max_depth=task.depth,
        max_bins=task.bins,
        subsample=task.share,
        colsample_bytree=task.share,
        tree_method=method,
        refit=refit,
        n_jobs=threads,
    )
    held = task.held and mb.Validation(*task.held)
    return mb.train(task.X, task.y, params, weight=task.weight, validation=held, progress=False)


def fit_monoboost(task: Task, threads: int) -> Predict:
    return partial(monoboost_model(task, threads).predict, n_jobs=threads)


def xgboost_params(task: Task, threads: int) -> dict[str, Any]:
    return {
        "objective": "binary:logistic" if task.loss == "logistic" else "reg:squarederror",
        "monotone_constraints": tuple(task.monotone),
        "eta": RATE,
        "max_depth": task.depth,
        "tree_method": "hist",
        "max_bin": task.bins,
        "subsample": task.share,
        "colsample_bytree": task.share,
        "nthread": threads,
    }


def fit_xgboost(task: Task, threads: int) -> Predict:
    matrix = partial(xgboost.QuantileDMatrix, max_bin=task.bins, nthread=threads)
    data, params = matrix(task.X, task.y, weight=task.weight), xgboost_params(task, threads)
    held = [(matrix(*task.held, ref=data), "held")] if task.held else None
    return xgboost.train(params, data, task.rounds, evals=held, verbose_eval=False).inplace_predict


def lightgbm_params(task: Task, threads: int) -> dict[str, Any]:
    return {
        "objective": "binary" if task.loss == "logistic" else "regression",
        "monotone_constraints": task.monotone,
        "learning_rate": RATE,
        "max_depth": task.depth,
        "num_leaves": 2**task.depth,
        "max_bin": task.bins - 1,
        "bagging_fraction": task.share,
        "bagging_freq": int(task.share < 1),
        "feature_fraction": task.share,
        "lambda_l2": 1,
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 1,
        "num_threads": threads,
        "verbose": -1,
    }


def fit_lightgbm(task: Task, threads: int, layout: str, **changes: Any) -> Predict | None:
    params = lightgbm_params(task, threads) | {f"force_{layout}_wise": True} | changes
    data = lightgbm.Dataset(task.X, task.y, weight=task.weight)
    held = [data.create_valid(*task.held)] if task.held else None
    try:
        booster = lightgbm.train(params, data, task.rounds, valid_sets=held)
    except lightgbm.basic.LightGBMError:  # some settings fail a check of its own
        return None
    return partial(booster.predict, num_threads=threads)


def sklearn_params(task: Task) -> dict[str, Any]:
    return {
        "monotonic_cst": task.monotone,
        "max_iter": task.rounds,
        "learning_rate": RATE,
        "max_depth": task.depth,
        "max_leaf_nodes": None,
        "min_samples_leaf": 1,
        "l2_regularization": 1,
        "early_stopping": False,
    }


def fit_sklearn(task: Task, threads: int) -> Predict | None:
    if task.bins > 256 or task.share < 1:
        return None
    classes = task.loss == "logistic"
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    model, held = kind(**sklearn_params(task)), {}
    if task.held:
        model.set_params(early_stopping=True, n_iter_no_change=task.rounds)
        held = {"X_val": task.held[0], "y_val": task.held[1]}
    with threadpool_limits(threads):
        model.fit(task.X, task.y, task.weight, **held)
    return (lambda X: model.predict_proba(X)[:, 1]) if classes else model.predict


def catboost_params(task: Task, threads: int) -> dict[str, Any]:
    sampling = {"bootstrap_type": "Bernoulli", "subsample": task.share}
    return {
        "loss_function": "Logloss" if task.loss == "logistic" else "RMSE",
        "monotone_constraints": task.monotone,
        "iterations": task.rounds,
        "learning_rate": RATE,
        "depth": task.depth,
        "border_count": task.bins - 2,
        "rsm": task.share,
        "l2_leaf_reg": 1,
        "boosting_type": "Plain",
        **(sampling if task.share < 1 else {"bootstrap_type": "No"}),
        "random_strength": 0,
        "leaf_estimation_iterations": 1,
        "thread_count": threads,
        "verbose": False,
        "allow_writing_files": False,
    }


def fit_catboost(task: Task, threads: int) -> Predict:
    import catboost  # scaling.py runs without it

    model = catboost.CatBoost(catboost_params(task, threads))
    model.fit(task.X, task.y, sample_weight=task.weight, eval_set=task.held, use_best_model=False)
    if task.loss == "logistic":
        return lambda X: model.predict(X, "Probability", thread_count=threads)[:, 1]
    return partial(model.predict, thread_count=threads)


# Where a library has several settings to try, the fastest on each table counts.
FITS: dict[str, list[Fit]] = {
    OURS: [fit_monoboost],
    "XGBoost": [fit_xgboost],
    "LightGBM": [partial(fit_lightgbm, layout=layout) for layout in ("row", "col")],
    "LightGBM quantised": [
        partial(fit_lightgbm, layout=layout, use_quantized_grad=True) for layout in ("row", "col")
    ],
    "scikit-learn": [fit_sklearn],
    "CatBoost": [fit_catboost],
}
