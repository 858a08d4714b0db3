"""The time that `verify` takes, on monoboost's models and on imported ones.

python bench/proof.py
"""

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial

import lightgbm
import xgboost
from sklearn.ensemble import HistGradientBoostingRegressor

import monoboost as mb
from libraries import lightgbm_params, monoboost_model, sklearn_params, xgboost_params
from tasks import Task, load
from timing import fastest, machine, print_table


def fits(task: Task) -> Iterator[tuple[str, partial]]:
    yield "monoboost", partial(monoboost_model, task, 2, refit=None)
    yield "monoboost, refit=0", partial(monoboost_model, task, 2)
    data, params = xgboost.DMatrix(task.X, task.y), xgboost_params(task, 2)
    yield "XGBoost", partial(xgboost.train, params, data, task.rounds)
    yield (
        "XGBoost, free",
        partial(xgboost.train, params | {"monotone_constraints": "()"}, data, task.rounds),
    )
    params = lightgbm_params(task, 2) | {"monotone_constraints_method": "advanced"}
    yield (
        "LightGBM, advanced",
        partial(lightgbm.train, params, lightgbm.Dataset(task.X, task.y), task.rounds),
    )
    model = HistGradientBoostingRegressor("quantile", quantile=0.9, **sklearn_params(task))
    yield "scikit-learn, quantile", partial(model.fit, task.X, task.y)


def rows(task: Task) -> Iterator[list[str]]:
    for name, fit in fits(task):
        started = time.perf_counter()
        source = fit()
        trained = time.perf_counter()
        model = source if isinstance(source, mb.Model) else mb.import_model(source)
        imported = "-" if model is source else f"{time.perf_counter() - trained:.2f} s"
        [(seconds, report)] = fastest([partial(mb.verify, model, task.monotone)], budget=1)
        statuses = Counter(own.status for own in report.features.values())
        verdict = ", ".join(f"{count} {status}" for status, count in statuses.items())
        yield [name, f"{trained - started:.2f} s", imported, f"{1e3 * seconds:.0f} ms", verdict]


if __name__ == "__main__":
    print(machine())
    shape = load("20k x 20", None)
    task = Task(shape.name, shape.X, shape.y, shape.monotone, shape.loss, rounds=1000)
    print_table(
        "1,000 trees of depth 6", ["Model", "Fit", "Import", "Verify", "Verdict"], rows(task)
    )
