"""The time that `verify` takes, on monoboost's models and on imported ones."""

from collections import Counter
from dataclasses import replace
from functools import partial

import xgboost

import monoboost as mb
from lib import cli, synthetic
from lib.adapters import lightgbm_adapter, sklearn_adapter, xgboost_adapter
from lib.adapters.monoboost_adapter import train_plain
from lib.task import Task
from lib.timing import Call, best_timings, time_once

THREADS = 2


def model_fits(task: Task) -> dict[str, Call]:
    """Return calls that each give a library's own model."""
    data = xgboost.DMatrix(task.X, task.y)

    def train_xgboost(settings: Task) -> xgboost.Booster:
        return xgboost.train(xgboost_adapter.params(settings, THREADS), data, task.rounds)

    quantile_estimator = sklearn_adapter.estimator(replace(task, loss=mb.Quantile(0.9)))
    return {
        "monoboost": partial(train_plain, task, THREADS, refit=None),
        "monoboost, refit=0": partial(train_plain, task, THREADS),
        "XGBoost": partial(train_xgboost, task),
        "XGBoost, free": partial(train_xgboost, task.free()),
        "LightGBM, advanced": partial(
            lightgbm_adapter.train, task, THREADS, monotone_constraints_method="advanced"
        ),
        "scikit-learn, quantile": partial(quantile_estimator.fit, task.X, task.y),
    }


def table_row(name: str, fit: Call, monotone: list[int]) -> list[str]:
    fit_seconds, model = time_once(fit)
    import_cell = "-"
    if not isinstance(model, mb.Model):
        import_seconds, model = time_once(partial(mb.import_model, model))
        import_cell = f"{import_seconds:.2f} s"

    [(seconds, verification)] = best_timings([partial(mb.verify, model, monotone)], budget=1)
    statuses = Counter(feature.status for feature in verification.features.values())
    verdict = ", ".join(f"{count} {status}" for status, count in statuses.items())
    return [name, f"{fit_seconds:.2f} s", import_cell, f"{1e3 * seconds:.0f} ms", verdict]


def main() -> None:
    cli.print_machine()
    task = synthetic.regression(20_000, 20, rounds=1000)
    rows = (table_row(name, fit, task.monotone) for name, fit in model_fits(task).items())
    header = ["Model", "Fit", "Import", "Verify", "Verdict"]
    cli.print_table("1,000 trees of depth 6", header, rows)


if __name__ == "__main__":
    main()
