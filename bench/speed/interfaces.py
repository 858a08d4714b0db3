"""Time XGBoostRegressor, the estimators, the Cython API and the import, beside what they replace.

python bench/interfaces.py
"""

import importlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xgboost

import monoboost as mb
import tasks
from timing import fastest, machine, print_table

THREADS = 2
BUDGET = 2
CYTHON_EXAMPLE = Path(__file__).parent.parent / "docs/examples/cython"


def seconds(*calls: Callable[[], object]) -> list[float]:
    return [best for best, _ in fastest(calls, BUDGET)]


def time_exact() -> None:
    rows = []
    for shape in ("2000x10x6", "20000x20x6", "200000x20x6"):
        task = tasks.load(shape, None)
        ours = mb.XGBoostRegressor(n_jobs=THREADS)
        peer = xgboost.XGBRegressor(tree_method="exact", base_score=0.5, n_jobs=THREADS)
        mine, theirs = seconds(*(partial(e.fit, task.X, task.y) for e in (ours, peer)))
        rows.append([" x ".join(map(str, task.X.shape)), f"{mine:.3f} s", f"{theirs / mine:.1f}x"])
    print_table("XGBoostRegressor", ["Rows x features", "Fit", "XGBoost's exact method"], rows)


def time_estimators() -> None:
    rows = []
    for shape in ("2000x10x6", "100000x20x6"):
        task = tasks.load(shape, None)
        for ours, peer, y, loss in [
            (mb.MonoBoostRegressor(), xgboost.XGBRegressor(), task.y, None),
            (mb.MonoBoostClassifier(), xgboost.XGBClassifier(), task.y > 0, "logistic"),
        ]:
            fit, train = seconds(
                partial(ours.fit, task.X, y), partial(mb.train, task.X, y, mb.Params(loss=loss))
            )
            one, theirs = seconds(
                *(
                    partial(row_by_row, e.predict, task.X[:500, None])
                    for e in (ours, peer.fit(task.X, y))
                )
            )
            timings = [
                f"{fit / train - 1:+.1%}",
                f"{one / 500 * 1e6:.1f} µs",
                f"{theirs / one:.0f}x",
            ]
            rows.append([type(ours).__name__, str(len(y)), *timings])
    header = ["Estimator", "Rows", "Fit, against train", "Predict one row", "XGBoost's estimator"]
    print_table("Estimators", header, rows)


def row_by_row(predict: Callable[[np.ndarray], object], rows: np.ndarray) -> None:
    for row in rows:
        predict(row)


def time_cython() -> None:
    with TemporaryDirectory() as folder:
        shutil.copytree(CYTHON_EXAMPLE, folder, dirs_exist_ok=True)
        command = [sys.executable, "setup.py", "build_ext", "--inplace"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        sys.path.append(folder)
        scoring = importlib.import_module("scoring")
    task = tasks.load("20k x 20", None)
    model = mb.train(task.X, task.y, mb.Params(monotone=task.monotone))
    holes = np.where(np.random.default_rng(0).random(task.X.shape) < 0.2, np.nan, task.X)
    rows = []
    for name, X in [("Complete", task.X), ("20% missing", holes)]:
        timed = seconds(
            partial(scoring.score_rows, model, X),
            partial(scoring.score_batch, model, X),
            partial(row_by_row, model.predict_one, X),
        )
        rows.append([name, *(f"{each / len(X) * 1e6:.2f} µs" for each in timed)])
    header = ["Rows", "predict_raw", "predict_raw_batch", "predict_one"]
    print_table("Cython API: a row, 100 trees of depth 6, one thread", header, rows)


def time_import() -> None:
    code = (
        "import numpy, time; t = time.perf_counter(); "
        "import monoboost; print(time.perf_counter() - t)"
    )
    best = min(float(subprocess.check_output([sys.executable, "-Pc", code])) for _ in range(7))
    print(f"\nImporting monoboost after NumPy takes {best * 1e3:.0f} ms.")


if __name__ == "__main__":
    print(machine())
    time_exact()
    time_estimators()
    time_cython()
    time_import()
