"""Noisy draws from functions whose values and directions are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import monoboost as mb
from lib.splits import Split
from lib.task import Task

TRAINING_ROWS = 5000
TEST_ROWS = 20_000


class KnownFunction(NamedTuple):
    evaluate: Callable[..., np.ndarray]  # of features that are uniform on [0, 1]
    monotone: list[int]
    noise: float  # its standard deviation


FUNCTIONS = {
    "interactions": KnownFunction(
        lambda a, b, c, d, e: 3 * a * b + 2 * np.maximum(c, d) + 2 * a * (e > 0.5),
        monotone=[1, 1, 1, 1, 0],
        noise=0.1,
    ),
    "additive": KnownFunction(
        lambda a, b, c, d, e: np.exp(2 * a) / 3 - np.sqrt(b) + (c > 0.3) + np.sin(6 * d),
        monotone=[1, -1, 1, 0, 0],
        noise=0.5,
    ),
    "ridge": KnownFunction(
        lambda a, b, c, d, e, f: np.tanh(2 * (a + b + c - d - e - f)),
        monotone=[1, 1, 1, -1, -1, -1],
        noise=0.3,
    ),
    "bottleneck": KnownFunction(
        lambda a, b, c, d, e: 4 * np.minimum(a, b * (1.5 - c)) + np.cos(5 * d * e),
        monotone=[1, 1, -1, 0, 0],
        noise=1.0,
    ),
}


def draw_split(name: str, seed: int) -> Split:
    """Draw noisy training and validation rows. The test rows hold the function's true values."""
    function = FUNCTIONS[name]
    rng = np.random.default_rng(seed)

    def draw(rows: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
        X = rng.random((rows, len(function.monotone)))
        return X, function.evaluate(*X.T) + noise * rng.standard_normal(rows)

    X_train, y_train = draw(TRAINING_ROWS, function.noise)

    def standardised(X: np.ndarray, y: np.ndarray) -> Task:
        y = (y - y_train.mean()) / y_train.std()
        return Task(name, X, y, function.monotone, mb.SquaredError())

    train = standardised(X_train, y_train)
    validation = standardised(*draw(TRAINING_ROWS // 3, function.noise))
    test = standardised(*draw(TEST_ROWS, noise=0))
    return train.stopping_on(validation), test
