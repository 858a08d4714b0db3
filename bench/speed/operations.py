"""Time what users do beside plain fits, against the fastest peer that does the same."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import xgboost
from scipy.sparse import csr_matrix

import monoboost as mb
from lib import cli, synthetic
from lib.adapters import catboost_adapter, lightgbm_adapter, monoboost_adapter, xgboost_adapter
from lib.task import LEARNING_RATE, Task
from lib.timing import Call, best_seconds, call_on_each

THREADS = 2
BUDGET = 0.5
SMALL_BATCH_REPEATS = 20


class Operation(NamedTuple):
    name: str
    ours: Call
    peers: dict[str, Call]


class Models:
    """One task, fitted by each library."""

    def __init__(self, task: Task) -> None:
        self.ours = monoboost_adapter.train_plain(task, THREADS)
        self.xgboost = xgboost_adapter.train(task, THREADS)
        self.lightgbm = lightgbm_adapter.train(task, THREADS)
        self.catboost = catboost_adapter.train(task, THREADS)


def as_pandas(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def predicting(models: Models, what: str, X: Any, repeats: int = 1) -> Operation:
    name = f"Predict {what}"
    if repeats > 1:
        name += f", {repeats} times"
    batches = [X] * repeats
    peers = {
        "XGBoost": call_on_each(models.xgboost.inplace_predict, batches),
        "LightGBM": call_on_each(models.lightgbm.predict, batches),
        "CatBoost": call_on_each(models.catboost.predict, batches),
    }
    return Operation(name, call_on_each(models.ours.predict, batches), peers)


def predictions() -> Iterator[Operation]:
    task = synthetic.regression(60_000, 25)
    X = task.X
    models = Models(task)
    for rows in (1, 20, 300, 5000):
        yield predicting(models, f"an array of {rows}", X[:rows], SMALL_BATCH_REPEATS)
    yield predicting(models, "Fortran float32", np.asfortranarray(X, np.float32))
    yield predicting(models, "CSR", csr_matrix(X * (abs(X) > 1.5)))
    yield predicting(models, "CSR of 1", csr_matrix(X[:1]), SMALL_BATCH_REPEATS)

    table = as_pandas(X)
    models = Models(replace(task, X=table))
    for rows in (1, 300):
        yield predicting(models, f"pandas of {rows}", table[:rows], SMALL_BATCH_REPEATS)
    yield predicting(models, "pandas", table)
    yield predicting(models, "polars of 1", pl.from_pandas(table[:1]), SMALL_BATCH_REPEATS)
    yield predicting(models, "polars", pl.from_pandas(table))


def saving_and_loading(models: Models, trees: str, folder: Path) -> Iterator[Operation]:
    """Yield each save before the load that reads its file."""
    save = partial(models.ours.save, folder / "ours")
    load = partial(mb.load, folder / "ours")

    json_file = folder / "xgboost.json"
    text_file = folder / "lightgbm.txt"
    savers = {
        "XGBoost, JSON": partial(models.xgboost.save_model, json_file),
        "LightGBM": partial(models.lightgbm.save_model, text_file),
    }
    loaders = {
        "XGBoost, JSON": partial(xgboost.Booster, model_file=json_file),
        "LightGBM": partial(lightgbm.Booster, model_file=text_file),
    }
    yield Operation(f"Save {trees} as text", save, savers)
    yield Operation(f"Load {trees} from text", load, loaders)

    binary_file = folder / "xgboost.ubj"
    savers = {"XGBoost, binary": partial(models.xgboost.save_model, binary_file)}
    loaders = {"XGBoost, binary": partial(xgboost.Booster, model_file=binary_file)}
    yield Operation(f"Save {trees}", save, savers)
    yield Operation(f"Load {trees}", load, loaders)


def pickling(models: Models, trees: str) -> Operation:
    def round_trip(model: Any) -> Call:
        return lambda: pickle.loads(pickle.dumps(model))

    peers = {"XGBoost": round_trip(models.xgboost), "LightGBM": round_trip(models.lightgbm)}
    return Operation(f"Pickle and unpickle {trees}", round_trip(models.ours), peers)


def importance(models: Models, trees: str) -> Operation:
    peers = {
        "XGBoost": partial(models.xgboost.get_score, importance_type="total_gain"),
        "LightGBM": partial(models.lightgbm.feature_importance, "gain"),
    }
    return Operation(f"Importance of {trees}", models.ours.feature_importance, peers)


def files(folder: Path) -> Iterator[Operation]:
    for rounds in (100, 2000):
        models = Models(synthetic.regression(10_000, 15, rounds=rounds))
        trees = f"{rounds} trees"
        yield from saving_and_loading(models, trees, folder)
        yield pickling(models, trees)
    yield importance(models, trees)  # of the larger models alone


class PseudoHuber(mb.Loss):
    """A loss written in Python, as a user would write one."""

    name = "pseudo_huber"

    def init_score(self, y: np.ndarray, weight: np.ndarray) -> float:
        return 0.0

    def grad_hess(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        error = raw - y
        slope = 1 / np.sqrt(1 + error * error)
        return error * slope, slope

    def metric(self, y: np.ndarray, raw: np.ndarray, weight: np.ndarray) -> float:
        return float(np.abs(raw - y).mean())


def custom_loss_fit(task: Task) -> Operation:
    def objective(raw: np.ndarray, data: Any) -> tuple[np.ndarray, np.ndarray]:
        return PseudoHuber().grad_hess(task.y, raw)

    params = monoboost_adapter.params(task, THREADS, refit=0, loss=PseudoHuber())
    ours = partial(mb.train, task.X, task.y, params)
    peers = {
        "XGBoost": partial(xgboost_adapter.train, task, THREADS, obj=objective),
        "LightGBM": partial(lightgbm_adapter.train, task, THREADS, objective=objective),
    }
    return Operation(f"Fit {len(task.y)} rows to a custom loss", ours, peers)


def continued_fit(task: Task) -> Operation:
    models = Models(task)
    params = monoboost_adapter.params(task, THREADS, refit=0)
    ours = partial(mb.train, task.X, task.y, params, init_model=models.ours)
    peers = {
        "XGBoost": partial(xgboost_adapter.train, task, THREADS, xgb_model=models.xgboost),
        "LightGBM": partial(lightgbm_adapter.train, task, THREADS, init_model=models.lightgbm),
    }
    return Operation(f"Continue on {len(task.y)} rows", ours, peers)


def classifier_fit(task: Task) -> Operation:
    table = as_pandas(task.X)
    codes = np.digitize(task.y, [0, 2])
    labels = np.array(["a", "b", "c"])[codes]
    shared = {"max_depth": 6, "learning_rate": LEARNING_RATE, "n_jobs": THREADS}
    like_xgboost = {"num_leaves": 64, "min_child_samples": 1, "min_child_weight": 1}
    lightgbm_classifier = lightgbm.LGBMClassifier(**shared, **like_xgboost, verbose=-1)

    ours = partial(mb.MonoBoostClassifier(**shared).fit, table, labels)
    peers = {
        "XGBoost": partial(xgboost.XGBClassifier(**shared).fit, table, codes),  # it takes no text
        "LightGBM": partial(lightgbm_classifier.fit, table, labels),
    }
    return Operation(f"Fit the classifier to 3 classes, on pandas of {len(table)}", ours, peers)


def other_fits() -> Iterator[Operation]:
    for rows in (3000, 120_000):
        task = synthetic.regression(rows, 18)
        yield custom_loss_fit(task)
        yield continued_fit(task)
        yield classifier_fit(task)


def timed_row(operation: Operation) -> list[str]:
    ours, *theirs = best_seconds([operation.ours, *operation.peers.values()], BUDGET)
    seconds, peer = min(zip(theirs, operation.peers, strict=True))
    return [operation.name, f"{ours * 1e3:.4g} ms", peer, f"{seconds / ours:.2f}x"]


def main() -> None:
    cli.print_machine()
    header = ["Operation", "monoboost", "Fastest peer", "Its time over ours"]
    cli.print_table("Prediction", header, map(timed_row, predictions()))
    with TemporaryDirectory() as folder:
        cli.print_table("Files", header, map(timed_row, files(Path(folder))))
    cli.print_table("Fits", header, map(timed_row, other_fits()))


if __name__ == "__main__":
    main()
