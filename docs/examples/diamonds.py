"""Price diamonds with a model in which a bigger or better stone never costs less."""

import csv
import lzma
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import monoboost as mb

GRADES = {  # from worst to best
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
    "color": ["J", "I", "H", "G", "F", "E", "D"],
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
}
FEATURES = ["carat", "cut", "color", "clarity", "depth", "table", "x", "y", "z"]
RISING = ["carat", "cut", "color", "clarity"]


def read_diamonds() -> tuple[np.ndarray, np.ndarray]:
    """Return the features, with each grade as its rank, and the prices."""
    with lzma.open(Path(__file__).with_name("diamonds.csv.xz"), "rt") as file:
        rows = list(csv.DictReader(file))
    X = [
        [GRADES[name].index(row[name]) if name in GRADES else float(row[name]) for name in FEATURES]
        for row in rows
    ]
    return np.array(X), np.array([float(row["price"]) for row in rows])


def count_falls(model: mb.Model, stones: np.ndarray, column: int, values: np.ndarray) -> int:
    """Give each stone every value in turn, and count the steps at which its price falls."""
    swept = np.repeat(stones, len(values), axis=0)
    swept[:, column] = np.tile(values, len(stones))
    curves = model.predict(swept).reshape(len(stones), len(values))
    return int((np.diff(curves) < 0).sum())


def main() -> None:
    X, price = read_diamonds()
    order = np.random.default_rng(0).permutation(len(X))
    test = order[:10_000]
    train = order[10_000:]
    directions = {FEATURES.index(feature): +1 for feature in RISING}

    models = {}
    for name, monotone in [("monotone", directions), ("free", None)]:
        params = mb.Params(
            monotone=monotone, n_estimators=5000, early_stopping_rounds=20, validation_fraction=0.15
        )
        started = time.perf_counter()
        model = mb.train(X[train], np.log(price[train]), params)
        seconds = time.perf_counter() - started
        models[name] = model
        error = model.predict(X[test]) - np.log(price[test])
        print(
            f"{name} model: stopped early at {len(model.trees)} trees, in {seconds:.2f} s; "
            f"test RMSE {np.sqrt(np.mean(error**2)):.4f} in log price"
        )

    print("\nSteps at which the price falls, sweeping one feature of 200 stones:")
    stones = X[test[:200]]
    for feature in RISING:
        column = FEATURES.index(feature)
        values = np.unique(X[:, column])
        falls = {name: count_falls(models[name], stones, column, values) for name in models}
        print(f"  {feature:8} monotone {falls['monotone']}, free {falls['free']}")
        assert falls["monotone"] == 0

    with TemporaryDirectory() as folder:
        models["monotone"].save(Path(folder) / "diamonds.json")
        loaded = mb.load(Path(folder) / "diamonds.json")
    assert np.array_equal(loaded.predict(X), models["monotone"].predict(X))
    print("\nSaved and reloaded: every prediction is the same, bit for bit.")


if __name__ == "__main__":
    main()
