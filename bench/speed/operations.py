"""Time what users do beside plain fits, against the fastest peer that does the same.

python bench/operations.py
"""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import xgboost

import libraries
import monoboost as mb
import tasks
from timing import fastest, machine, print_table

THREADS = 2
BUDGET = 0.5

# A name, our call, and each peer's.
Race = tuple[str, Callable[[], Any], dict[str, Callable[[], Any]]]


class Models:
    """The same task, fitted by each library."""

    def __init__(self, task: tasks.Task) -> None:
        self.ours = libraries.monoboost_model(task, THREADS)
        data = xgboost.QuantileDMatrix(task.X, task.y)
        self.xgboost = xgboost.train(libraries.xgboost_params(task, THREADS), data, task.rounds)
        data = lightgbm.Dataset(task.X, task.y)
        self.lightgbm = lightgbm.train(libraries.lightgbm_params(task, THREADS), data, task.rounds)
        self.catboost = catboost.CatBoost(libraries.catboost_params(task, THREADS))
        self.catboost.fit(task.X, task.y)

    def predicting(self, name: str, X: Any, repeats: int = 1) -> Race:
        def repeated(predict: Callable[[Any], Any]) -> Callable[[], Any]:
            return lambda: [predict(X) for _ in range(repeats)]

        peers = {
            "XGBoost": self.xgboost.inplace_predict,
            "LightGBM": self.lightgbm.predict,
            "CatBoost": self.catboost.predict,
        }
        name = f"Predict {name}" + f", {repeats} times" * (repeats > 1)
        return name, repeated(self.ours.predict), {k: repeated(own) for k, own in peers.items()}


def predictions() -> Iterator[Race]:
    task = tasks.synthetic("", 60_000, 25)
    models = Models(task)
    for rows in (1, 20, 300, 5000):
        yield models.predicting(f"an array of {rows}", task.X[:rows], 20)
    yield models.predicting("Fortran float32", np.asfortranarray(task.X, np.float32))
    yield models.predicting("CSR", scipy.sparse.csr_matrix(task.X * (abs(task.X) > 1.5)))
    yield models.predicting("CSR of 1", scipy.sparse.csr_matrix(task.X[:1]), 20)
    table = pd.DataFrame(task.X).add_prefix("x")
    models = Models(replace(task, X=table))
    for rows in (1, 300):
        yield models.predicting(f"pandas of {rows}", table[:rows], 20)
    yield models.predicting("pandas", table)
    yield models.predicting("polars of 1", pl.from_pandas(table[:1]), 20)
    yield models.predicting("polars", pl.from_pandas(table))


def files(folder: Path) -> Iterator[Race]:
    for rounds in (100, 2000):
        models = Models(replace(tasks.synthetic("", 10_000, 15), rounds=rounds))
        ours, text, json, binary = (folder / name for name in ("m", "l.txt", "x.json", "x.ubj"))
        savers = {
            "XGBoost, JSON": partial(models.xgboost.save_model, json),
            "LightGBM": partial(models.lightgbm.save_model, text),
        }
        loaders = {
            "XGBoost, JSON": partial(xgboost.Booster, model_file=json),
            "LightGBM": partial(lightgbm.Booster, model_file=text),
        }
        save, load = partial(models.ours.save, ours), partial(mb.load, ours)
        yield f"Save {rounds} trees as text", save, savers
        yield f"Load {rounds} trees from text", load, loaders
        saver = partial(models.xgboost.save_model, binary)
        yield f"Save {rounds} trees", save, {"XGBoost, binary": saver}
        loader = partial(xgboost.Booster, model_file=binary)
        yield f"Load {rounds} trees", load, {"XGBoost, binary": loader}
        peers = {"XGBoost": models.xgboost, "LightGBM": models.lightgbm}
        copies = {name: partial(copied, own) for name, own in peers.items()}
        yield f"Pickle and unpickle {rounds} trees", partial(copied, models.ours), copies
    gains = {
        "XGBoost": partial(models.xgboost.get_score, importance_type="total_gain"),
        "LightGBM": partial(models.lightgbm.feature_importance, "gain"),
    }
    yield f"Importance of {rounds} trees", models.ours.feature_importance, gains


def copied(model: Any) -> Any:
    return pickle.loads(pickle.dumps(model))


class PseudoHuber(mb.Loss):
    name = "pseudo_huber"

    def init_score(self, y: np.ndarray, weight: np.ndarray) -> float:
        return 0.0

    def grad_hess(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        error = raw - y
        slope = 1 / np.sqrt(1 + error * error)
        return error * slope, slope

    def metric(self, y: np.ndarray, raw: np.ndarray, weight: np.ndarray) -> float:
        return float(np.abs(raw - y).mean())


def fits() -> Iterator[Race]:
    for rows in (3000, 120_000):
        task, loss = tasks.synthetic("", rows, 18), PseudoHuber()
        X, y = task.X, task.y
        ours = mb.Params(monotone=task.monotone, refit=0, n_jobs=THREADS)
        theirs = libraries.xgboost_params(task, THREADS), libraries.lightgbm_params(task, THREADS)

        def objective(raw: np.ndarray, data: Any, y: np.ndarray = y) -> Any:
            return PseudoHuber().grad_hess(y, raw)

        custom = {
            "XGBoost": partial(fit_xgboost, theirs[0], task, obj=objective),
            "LightGBM": partial(fit_lightgbm, theirs[1] | {"objective": objective}, task),
        }
        train = partial(mb.train, X, y, replace(ours, loss=loss))
        yield f"Fit {rows} rows to a custom loss", train, custom
        models = Models(task)
        more = {
            "XGBoost": partial(fit_xgboost, theirs[0], task, xgb_model=models.xgboost),
            "LightGBM": partial(fit_lightgbm, theirs[1], task, init_model=models.lightgbm),
        }
        train = partial(mb.train, X, y, ours, init_model=models.ours)
        yield f"Continue on {rows} rows", train, more
        table = pd.DataFrame(X).add_prefix("x")
        labels = np.array(["a", "b", "c"])[np.digitize(y, [0, 2])]
        options = {"max_depth": 6, "learning_rate": 0.1, "n_jobs": THREADS}
        leaves = {"num_leaves": 64, "min_child_samples": 1, "min_child_weight": 1, "verbose": -1}
        estimators = {
            "XGBoost": partial(xgboost.XGBClassifier(**options).fit, table, np.digitize(y, [0, 2])),
            "LightGBM": partial(lightgbm.LGBMClassifier(**options, **leaves).fit, table, labels),
        }
        train = partial(mb.MonoBoostClassifier(**options).fit, table, labels)
        yield f"Fit the classifier to 3 classes, on pandas of {rows}", train, estimators


def fit_xgboost(params: dict[str, Any], task: tasks.Task, **options: Any) -> Any:
    return xgboost.train(params, xgboost.QuantileDMatrix(task.X, task.y), task.rounds, **options)


def fit_lightgbm(params: dict[str, Any], task: tasks.Task, **options: Any) -> Any:
    return lightgbm.train(params, lightgbm.Dataset(task.X, task.y), task.rounds, **options)


def run(races: Iterator[Race]) -> Iterator[list[str]]:
    for name, ours, peers in races:
        mine, *theirs = (seconds for seconds, _ in fastest([ours, *peers.values()], BUDGET))
        best, peer = min(zip(theirs, peers, strict=True))
        yield [name, f"{mine * 1e3:.4g} ms", peer, f"{best / mine:.2f}x"]


if __name__ == "__main__":
    print(machine())
    with TemporaryDirectory() as folder:
        header = ["Operation", "monoboost", "Fastest peer", "Its time over ours"]
        for title, races in (
            ("Prediction", predictions()),
            ("Files", files(Path(folder))),
            ("Fits", fits()),
        ):
            print_table(title, header, run(races))
