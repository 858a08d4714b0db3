"""monoboost. `fit` and `train` keep its defaults; the plain forms do the same work as the peers."""

from functools import partial
from typing import Any

import monoboost as mb
from lib.adapters.base import Predict
from lib.task import LEARNING_RATE, Task

OURS = "monoboost"
PLAIN = {"tree_method": "hist", "refit": 0}  # no peer refits, and all use histograms


def params(task: Task, threads: int | None, **changes: Any) -> mb.Params:
    settings = {
        "loss": task.loss,
        "monotone": task.monotone,
        "n_estimators": task.rounds,
        "learning_rate": LEARNING_RATE,
        "max_depth": task.depth,
        "max_bins": task.bins,
        "subsample": task.subsample,
        "colsample_bytree": task.subsample,
        "early_stopping_rounds": task.early_stopping_rounds,
        "n_jobs": threads,
    }
    return mb.Params(**settings | changes)


def train(task: Task, threads: int | None, **changes: Any) -> mb.Model:
    validation = None
    if task.validation is not None:
        held = task.validation
        validation = mb.Validation(
            held.X, held.y, weight=held.weight, exposure=held.exposure, group=held.query
        )
    return mb.train(
        task.X,
        task.y,
        params(task, threads, **changes),
        weight=task.weight,
        exposure=task.exposure,
        group=task.query,
        validation=validation,
        progress=False,
    )


def fit(task: Task, threads: int, **changes: Any) -> Predict:
    model = train(task, threads, **changes)
    if task.exposure is not None:
        return partial(model.predict, exposure=1, n_jobs=threads)  # rates, as the peers give
    return partial(model.predict, n_jobs=threads)


train_plain = partial(train, **PLAIN)
fit_plain = partial(fit, **PLAIN)
