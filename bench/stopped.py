"""Each library's fit with early stopping, for the accuracy benchmark."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import catboost
import lightgbm
import numpy as np
import xgboost

import monoboost as mb
from libraries import RATE, Predict, lightgbm_params, xgboost_params
from splits import Split, part
from tasks import Task

MAX_ROUNDS = 3000
PATIENCE = 50
FOLDS = 5

Fit = Callable[[Split, int], Predict]


def fit_monoboost(split: Split, threads: int, **changes: Any) -> Predict:
    train, valid = split.train, mb.Validation(split.valid.X, split.valid.y)
    params = mb.Params(
        loss=train.loss,
        monotone=train.monotone,
        n_estimators=MAX_ROUNDS,
        early_stopping_rounds=PATIENCE,
        n_jobs=threads,
    )
    params = replace(params, **changes)
    return mb.train(train.X, train.y, params, validation=valid, progress=False).predict


def fit_auto(split: Split, threads: int) -> Predict:
    task = split.known()
    params = mb.Params(loss=task.loss, monotone=task.monotone, n_jobs=threads)
    return mb.autofit(task.X, task.y, params, progress=False).predict


def fit_xgboost(split: Split, threads: int, constrained: bool = True) -> Predict:
    params = xgboost_params(split.train, threads)
    if not constrained:
        del params["monotone_constraints"]
    train = xgboost.QuantileDMatrix(split.train.X, split.train.y, nthread=threads)
    valid = xgboost.QuantileDMatrix(split.valid.X, split.valid.y, ref=train, nthread=threads)
    booster = xgboost.train(
        params,
        train,
        MAX_ROUNDS,
        evals=[(valid, "valid")],
        early_stopping_rounds=PATIENCE,
        verbose_eval=False,
    )
    return partial(booster.inplace_predict, iteration_range=(0, booster.best_iteration + 1))


def fit_lightgbm(split: Split, threads: int) -> Predict:
    # Its own least leaf of 20 rows is more accurate than the speed benchmark's 1.
    own = {"monotone_constraints_method": "advanced", "min_data_in_leaf": 20}
    train = lightgbm.Dataset(split.train.X, split.train.y)
    return lightgbm.train(
        lightgbm_params(split.train, threads) | own,
        train,
        MAX_ROUNDS,
        valid_sets=[train.create_valid(split.valid.X, split.valid.y)],
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    ).predict


def fit_catboost(split: Split, threads: int, **changes: Any) -> Predict:
    classes = split.train.loss == "logistic"
    params = {
        "loss_function": "Logloss" if classes else "RMSE",
        "monotone_constraints": split.train.monotone,
        "iterations": MAX_ROUNDS,
        "learning_rate": RATE,
        "early_stopping_rounds": PATIENCE,
        "thread_count": threads,
        "verbose": False,
        "allow_writing_files": False,
    }
    model = catboost.CatBoost(params | changes)
    model.fit(split.train.X, split.train.y, eval_set=(split.valid.X, split.valid.y))
    return (lambda X: model.predict(X, "Probability")[:, 1]) if classes else model.predict


def cross_validated(fit: Fit, split: Split, threads: int) -> Predict:
    """Average one fit for each fold of the rows that `autofit` gets."""
    task: Task = split.known()
    fold = np.arange(len(task.y)) % FOLDS
    fits = [
        fit(Split(part(task, fold != k), part(task, fold == k), split.test), threads)
        for k in range(FOLDS)
    ]
    return lambda X: np.mean([predict(X) for predict in fits], axis=0)


FITS: dict[str, Fit] = {
    "XGBoost": fit_xgboost,
    "XGBoost, free": partial(fit_xgboost, constrained=False),
    "LightGBM": fit_lightgbm,
    "CatBoost": fit_catboost,
    "CatBoost, 5 folds": partial(cross_validated, fit_catboost),
    "refit=0": partial(fit_monoboost, refit=0),
    "free": partial(fit_monoboost, monotone=None),
    "defaults": fit_monoboost,
    "autofit": fit_auto,
}
