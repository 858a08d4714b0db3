"""hessboost, which takes XGBoost's parameters: with exact gradients, and with quantised ones."""

from functools import partial

import hessboost

from lib.adapters import xgboost_adapter
from lib.adapters.base import Adapter, Predict
from lib.task import Task


def fit(task: Task, threads: int, *, quantised: bool = False) -> Predict:
    def matrix(rows: Task) -> hessboost.DMatrix:
        return hessboost.DMatrix(rows.X, rows.rates, weight=rows.rate_weight, qid=rows.query)

    evals = []
    if task.validation is not None:
        evals = [(matrix(task.validation), "validation")]
    booster = hessboost.train(
        xgboost_adapter.params(task, threads) | {"use_quantized_grad": quantised},
        matrix(task),
        task.rounds,
        evals=evals,
        early_stopping_rounds=task.early_stopping_rounds,
        verbose_eval=False,
    )
    return booster.predict


ADAPTER = Adapter(
    name="hessboost",
    version=hessboost.__version__,
    supports=xgboost_adapter.supports,
    fast={"hessboost": [fit], "hessboost, quantised": [partial(fit, quantised=True)]},
    accurate=[],
)
