"""Each library's fit of a Job: 100 rounds, or early stopping if there are validation rows.

A fit returns a function from features to rates, quantiles, probabilities or scores. A library
takes no part if it lacks the loss, or would not keep the directions.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import monoboost as mb
from jobs import Job
from libraries import (
    Predict,
    catboost_params,
    lightgbm_params,
    sklearn_params,
    xgboost_params,
)
from stopped import MAX_ROUNDS, PATIENCE
from tasks import Task

Fit = Callable[[Job, Job | None, int], Predict]

# Each loss in XGBoost, LightGBM, scikit-learn and CatBoost. Softmax stands in for Ordinal.
NAMES = {
    "poisson": ("count:poisson", "poisson", "poisson", "Poisson"),
    "gamma": ("reg:gamma", "gamma", "gamma", None),
    "tweedie": ("reg:tweedie", "tweedie", None, "Tweedie:variance_power=1.5"),
    "absolute_error": ("reg:absoluteerror", "l1", "absolute_error", "MAE"),
    "quantile": ("reg:quantileerror", "quantile", "quantile", "MultiQuantile:alpha=0.1,0.5,0.9"),
    "softmax": ("multi:softprob", "multiclass", "log_loss", "MultiClass"),
    "ranking": ("rank:ndcg", "lambdarank", None, "LambdaMart"),
}


def _task(job: Job) -> Task:
    return Task(job.name, job.X, job.y, job.monotone, job.loss.name)


def _rounds(valid: Job | None) -> int:
    return 100 if valid is None else MAX_ROUNDS


def _classes(job: Job) -> dict[str, int]:
    return {"num_class": int(job.y.max()) + 1} if job.loss.name == "softmax" else {}


def _each_quantile(fit: Fit, job: Job, valid: Job | None, threads: int) -> Predict:
    fits = [fit(replace(job, loss=mb.Quantile(a)), valid, threads) for a in job.loss.alpha]
    return lambda X: np.sort(np.column_stack([predict(X) for predict in fits]))


def fit_monoboost(job: Job, valid: Job | None, threads: int, **changes: Any) -> Predict:
    params = mb.Params(
        loss=job.loss, monotone=job.monotone, n_estimators=_rounds(valid), n_jobs=threads
    )
    held = None
    if valid is not None:
        params = replace(params, early_stopping_rounds=PATIENCE)
        held = mb.Validation(valid.X, valid.y, exposure=valid.exposure, group=valid.query)
    more = {"exposure": job.exposure, "group": job.query, "validation": held, "progress": False}
    model = mb.train(job.X, job.y, replace(params, **changes), **more)
    return partial(model.predict, exposure=None if job.exposure is None else 1, n_jobs=threads)


def fit_xgboost(job: Job, valid: Job | None, threads: int, **changes: Any) -> Predict:
    def matrix(own: Job, ref: Any = None) -> Any:
        more = {"weight": own.exposure, "qid": own.query, "enable_categorical": True}
        return xgboost.QuantileDMatrix(own.X, own.rates(), ref=ref, nthread=threads, **more)

    params = xgboost_params(_task(job), threads) | _classes(job) | changes
    params["objective"] = NAMES[job.loss.name][0]
    if job.loss.name == "quantile":
        params["quantile_alpha"] = list(job.loss.alpha)
    if job.loss.name == "ranking" and valid is not None:
        params["eval_metric"] = "ndcg@10"
    if not any(job.monotone):
        del params["monotone_constraints"]
    train = matrix(job)
    stop = valid and {"evals": [(matrix(valid, train), "valid")], "early_stopping_rounds": PATIENCE}
    booster = xgboost.train(params, train, _rounds(valid), verbose_eval=False, **stop or {})
    return partial(
        booster.inplace_predict, iteration_range=(0, booster.best_iteration + 1 if stop else 0)
    )


def fit_lightgbm(job: Job, valid: Job | None, threads: int, **changes: Any) -> Predict:
    def data(own: Job, reference: Any = None) -> Any:
        sizes = None if own.query is None else np.unique(own.query, return_counts=True)[1]
        return lightgbm.Dataset(own.X, own.rates(), reference, own.exposure, sizes)

    alpha = getattr(job.loss, "alpha", 0.5)
    if isinstance(alpha, tuple):
        return _each_quantile(partial(fit_lightgbm, **changes), job, valid, threads)
    params = lightgbm_params(_task(job), threads) | _classes(job) | changes
    params |= {"objective": NAMES[job.loss.name][1], "alpha": alpha, "eval_at": [10]}
    if not any(job.monotone):
        params = {key: value for key, value in params.items() if "monotone" not in key}
    train = data(job)
    stop = valid and {
        "valid_sets": [data(valid, train)],
        "callbacks": [lightgbm.early_stopping(PATIENCE, verbose=False)],
    }
    return partial(
        lightgbm.train(params, train, _rounds(valid), **stop or {}).predict, num_threads=threads
    )


def fit_sklearn(job: Job, valid: None, threads: int) -> Predict:
    alpha, params = getattr(job.loss, "alpha", 0.5), sklearn_params(_task(job))
    if isinstance(alpha, tuple):
        return _each_quantile(fit_sklearn, job, valid, threads)
    if job.loss.name == "softmax":
        model = HistGradientBoostingClassifier(**params | {"monotonic_cst": None})
    else:
        model = HistGradientBoostingRegressor(NAMES[job.loss.name][2], quantile=alpha, **params)
    with threadpool_limits(threads):
        model.fit(job.X, job.rates(), job.exposure)
    return getattr(model, "predict_proba", model.predict)


def fit_catboost(job: Job, valid: None, threads: int) -> Predict:
    params = catboost_params(_task(job), threads) | {"loss_function": NAMES[job.loss.name][3]}
    if not any(job.monotone):
        del params["monotone_constraints"]
    labelled = list(job.X.select_dtypes("category")) if hasattr(job.X, "columns") else None
    pool = catboost.Pool(job.X, job.rates(), labelled, weight=job.exposure, group_id=job.query)
    kind = (
        "Exponent"
        if hasattr(job.loss, "power")
        else "Probability"
        if _classes(job)
        else "RawFormulaVal"
    )
    model = catboost.CatBoost(params | {"one_hot_max_size": 255}).fit(pool)
    return partial(model.predict, prediction_type=kind)


def takes_part(library: int, job: Job) -> bool:
    """Tell whether the library at this place in NAMES fits the job, and keeps its directions."""
    breaks = library > 0 and hasattr(job.loss, "alpha") and any(job.monotone)
    return NAMES[job.loss.name][library] is not None and not breaks
