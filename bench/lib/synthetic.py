"""Seeded synthetic tasks: the usual shapes, the unusual ones, and one for each loss."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import monoboost as mb
from lib.task import Task

QUANTILES = (0.1, 0.5, 0.9)


def regression(rows: int, features: int, seed: int = 0, **settings: Any) -> Task:
    """Draw normal features and a noisy label. `settings` are fields of `Task`."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, features))
    y = _signal(X) + rng.standard_normal(rows)
    return Task(f"{rows} x {features}", X, y, _directions(features), mb.SquaredError(), **settings)


def classification(rows: int, features: int, seed: int = 0, **settings: Any) -> Task:
    """Draw the same features, and a yes-or-no label whose log odds are the same signal."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, features))
    y = (_signal(X) + rng.logistic(size=rows) > 0).astype(np.float64)
    return Task(f"{rows} x {features}", X, y, _directions(features), mb.Logistic(), **settings)


def _signal(X: np.ndarray) -> np.ndarray:
    """Return a function of the first ten features, which is monotone in the first four."""
    x = [X[:, j % X.shape[1]] for j in range(10)]
    monotone = x[0] + np.tanh(2 * x[1]) - 0.7 * x[2] - (x[3] > 0.5) * (1 + (x[4] > 0))
    free = np.sin(2 * x[5]) + 0.5 * (1 + x[6]) * (1 + x[7]) + 0.5 * np.abs(x[8]) + 0.3 * x[9]
    return monotone + free


def _directions(features: int) -> list[int]:
    return ([1, 1, -1, -1] + [0] * features)[:features]


def _seven_values(seed: int = 0) -> Task:
    task = classification(200_000, 30, seed)
    return replace(task, X=np.round(1.5 * task.X).clip(-3, 3))


def _mostly_missing(seed: int = 0) -> Task:
    task = regression(150_000, 60, seed)
    missing = np.random.default_rng([1, seed]).random(task.X.shape) < 0.9
    return replace(task, X=np.where(missing, np.nan, task.X))


def _fortran_float32(seed: int = 0) -> Task:
    task = classification(120_000, 40, seed)
    return replace(task, X=np.asfortranarray(task.X, np.float32))


def _weighted(seed: int = 0) -> Task:
    task = regression(90_000, 25, seed)
    return replace(task, weight=np.random.default_rng(1).uniform(0.5, 2, len(task.y)))


def _validated(seed: int = 0) -> Task:
    task = classification(90_000, 25, seed)
    cut = len(task.y) * 2 // 3
    return replace(task.take(slice(cut)), validation=task.take(slice(cut, None)))


# Each takes a seed. Another one gives other rows of the same kind, to test on.
SHAPES: dict[str, Callable[..., Task]] = {
    "2k x 10": partial(regression, 2_000, 10),
    "5k x 15": partial(regression, 5_000, 15),
    "20k x 20": partial(regression, 20_000, 20),
    "100k x 20": partial(regression, 100_000, 20),
    "400k x 16": partial(regression, 400_000, 16),
    "1M x 28, logistic": partial(classification, 1_000_000, 28),
    "3M x 12": partial(regression, 3_000_000, 12),
    "60k x 100, logistic": partial(classification, 60_000, 100),
    "30k x 400": partial(regression, 30_000, 400),
    "200k x 28, depth 10": partial(regression, 200_000, 28, depth=10),
}
UNUSUAL_SHAPES: dict[str, Callable[..., Task]] = {
    "200 x 10": partial(regression, 200, 10),
    "5M x 12, 30 trees": partial(regression, 5_000_000, 12, rounds=30),
    "8k x 2,000, 30 trees": partial(classification, 8_000, 2_000, rounds=30),
    "250k x 16, depth 2": partial(classification, 250_000, 16, depth=2),
    "80k x 24, depth 12, 30 trees": partial(regression, 80_000, 24, depth=12, rounds=30),
    "5k x 15, 5,000 trees": partial(regression, 5_000, 15, rounds=5_000),
    "200k x 30, 7 values": _seven_values,
    "150k x 60, 90% missing": _mostly_missing,
    "120k x 40, Fortran float32": _fortran_float32,
    "100k x 20, 2,048 bins": partial(regression, 100_000, 20, bins=2_048),
    "150k x 30, sampled": partial(classification, 150_000, 30, subsample=0.7),
    "90k x 25, weighted": _weighted,
    "60k x 25, validated": _validated,
}


def other_losses(rows: int, features: int) -> Iterator[Task]:
    """Yield tasks for the losses beyond squared error and logistic, all on the same features."""
    base = regression(rows, features)
    rng = np.random.default_rng(1)
    mean = np.exp(0.3 * base.y - 1)
    exposure = rng.uniform(0.1, 1, rows)
    grade_edges = np.quantile(base.y, [0.4, 0.7, 0.85, 0.95])
    grades = np.digitize(base.y, grade_edges).astype(np.float64)

    def with_loss(loss: mb.Loss, y: np.ndarray, **vectors: np.ndarray) -> Task:
        name = f"{rows // 1000}k x {features}, {loss.name}"
        return replace(base, name=name, loss=loss, y=y, **vectors)

    counts = rng.poisson(mean * exposure).astype(np.float64)
    yield with_loss(mb.Poisson(), counts, exposure=exposure)
    yield with_loss(mb.Gamma(), rng.gamma(2, mean / 2))
    yield with_loss(mb.Tweedie(1.5), rng.gamma(rng.poisson(mean), 100))
    for loss in (mb.Quantile(QUANTILES), mb.AbsoluteError()):
        yield with_loss(loss, base.y)
        yield with_loss(loss, base.y).free()
    yield with_loss(mb.Softmax(), grades).free()
    yield with_loss(mb.Ordinal(), grades)
    yield with_loss(mb.Ranking(), grades, query=np.arange(rows) // 50)
