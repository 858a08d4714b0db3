"""Time XGBoostRegressor, the estimators, the Cython API and the import."""

import importlib
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np
import xgboost

import monoboost as mb
from lib import cli, synthetic
from lib.adapters import monoboost_adapter
from lib.timing import MAX_REPEATS, best_seconds, call_on_each

THREADS = 2
BUDGET = 2
SINGLE_ROWS = 500
CYTHON_EXAMPLE = Path(__file__).parents[2] / "docs/examples/cython"
TIMED_IMPORT = """
import numpy, time
started = time.perf_counter()
import monoboost
print(time.perf_counter() - started)
"""


def time_exact_method() -> None:
    rows = []
    for n_rows, n_features in ((2000, 10), (20_000, 20), (200_000, 20)):
        task = synthetic.regression(n_rows, n_features)
        preset = mb.XGBoostRegressor(n_jobs=THREADS)
        peer = xgboost.XGBRegressor(tree_method="exact", base_score=0.5, n_jobs=THREADS)
        calls = [partial(preset.fit, task.X, task.y), partial(peer.fit, task.X, task.y)]
        ours, theirs = best_seconds(calls, BUDGET)
        rows.append([task.name, f"{ours:.3f} s", cli.times_ours(theirs, ours)])
    cli.print_table("XGBoostRegressor", ["Rows x features", "Fit", "XGBoost's exact method"], rows)


def estimator_row(
    estimator: Any, peer: Any, X: np.ndarray, y: np.ndarray, loss: str | None
) -> list[str]:
    calls = [partial(estimator.fit, X, y), partial(mb.train, X, y, mb.Params(loss=loss))]
    fit_seconds, train_seconds = best_seconds(calls, BUDGET)

    peer.fit(X, y)
    rows = X[:SINGLE_ROWS, None]
    calls = [call_on_each(estimator.predict, rows), call_on_each(peer.predict, rows)]
    ours, theirs = best_seconds(calls, BUDGET)
    return [
        type(estimator).__name__,
        str(len(y)),
        f"{fit_seconds / train_seconds - 1:+.1%}",
        f"{ours / SINGLE_ROWS * 1e6:.1f} µs",
        f"{theirs / ours:.0f}x",
    ]


def time_estimators() -> None:
    rows = []
    for n_rows, n_features in ((2000, 10), (100_000, 20)):
        task = synthetic.regression(n_rows, n_features)
        regressors = (mb.MonoBoostRegressor(), xgboost.XGBRegressor())
        classifiers = (mb.MonoBoostClassifier(), xgboost.XGBClassifier())
        rows.append(estimator_row(*regressors, task.X, task.y, loss=None))
        rows.append(estimator_row(*classifiers, task.X, task.y > 0, loss="logistic"))
    header = ["Estimator", "Rows", "Fit, against train", "Predict one row", "XGBoost's estimator"]
    cli.print_table("Estimators", header, rows)


def build_cython_example() -> ModuleType:
    with TemporaryDirectory() as folder:
        shutil.copytree(CYTHON_EXAMPLE, folder, dirs_exist_ok=True)
        command = [sys.executable, "setup.py", "build_ext", "--inplace"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        sys.path.append(folder)
        return importlib.import_module("scoring")


def time_cython_api() -> None:
    scoring = build_cython_example()
    task = synthetic.regression(20_000, 20)
    model = monoboost_adapter.train(task, threads=None)
    missing = np.random.default_rng(0).random(task.X.shape) < 0.2
    inputs = {"Complete": task.X, "20% missing": np.where(missing, np.nan, task.X)}
    rows = []
    for name, X in inputs.items():
        calls = [
            partial(scoring.score_rows, model, X),
            partial(scoring.score_batch, model, X),
            call_on_each(model.predict_one, X),
        ]
        cells = [f"{seconds / len(X) * 1e6:.2f} µs" for seconds in best_seconds(calls, BUDGET)]
        rows.append([name, *cells])
    header = ["Rows", "predict_raw", "predict_raw_batch", "predict_one"]
    cli.print_table("Cython API: a row, 100 trees of depth 6, one thread", header, rows)


def time_import() -> None:
    # A new process times itself, so that the interpreter's start does not count.
    command = [sys.executable, "-Pc", TIMED_IMPORT]
    seconds = min(float(subprocess.check_output(command)) for _ in range(MAX_REPEATS))
    print(f"\nImporting monoboost after NumPy takes {seconds * 1e3:.0f} ms.")


def main() -> None:
    cli.print_machine()
    time_exact_method()
    time_estimators()
    time_cython_api()
    time_import()


if __name__ == "__main__":
    main()
