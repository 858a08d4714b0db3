"""The tables of the accuracy benchmark, cut into training, validation and test rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tasks import Task, real

# Defaults were chosen on the first group alone. The tables with published splits are in the second.
TUNING = (
    *("ames", "california", "diamonds", "flights"),
    *("german_credit", "lending_club", "heloc", "adult"),
)
HELD_OUT = (
    *("auto_mpg", "king_county", "blog_feedback"),
    *("heart", "compas", "grants", "taiwan_default", "give_me_some_credit"),
)
PRICES = ("ames", "diamonds", "king_county")  # modelled as logarithms
SMALL_ROWS = 1000  # a table this small takes four times the splits

# name: a function of uniform features, their true directions, and the noise's standard deviation
TRUTHS: dict[str, tuple[Callable[..., np.ndarray], list[int], float]] = {
    "interactions": (
        lambda a, b, c, d, e: 3 * a * b + 2 * np.maximum(c, d) + 2 * a * (e > 0.5),
        [1, 1, 1, 1, 0],
        0.1,
    ),
    "additive": (
        lambda a, b, c, d, e: np.exp(2 * a) / 3 - np.sqrt(b) + (c > 0.3) + np.sin(6 * d),
        [1, -1, 1, 0, 0],
        0.5,
    ),
    "ridge": (
        lambda a, b, c, d, e, f: np.tanh(2 * (a + b + c - d - e - f)),
        [1, 1, 1, -1, -1, -1],
        0.3,
    ),
    "bottleneck": (
        lambda a, b, c, d, e: 4 * np.minimum(a, b * (1.5 - c)) + np.cos(5 * d * e),
        [1, 1, -1, 0, 0],
        1.0,
    ),
}


@dataclass(frozen=True)
class Split:
    """Three parts of one table. Nothing is chosen on `test`."""

    train: Task
    valid: Task
    test: Task

    def known(self) -> Task:
        """Return the training and validation rows together."""
        X, y = np.vstack([self.train.X, self.valid.X]), np.append(self.train.y, self.valid.y)
        return replace(self.train, X=X, y=y)


def part(task: Task, rows: np.ndarray) -> Task:
    return replace(task, X=task.X[rows], y=task.y[rows])


def table_splits(name: str, folder: Path, count: int, most_rows: int) -> Iterator[Split]:
    """Cut a table 60/20/20, with a standardised target. Rows past `most_rows` are test rows too."""
    task = real(name, folder)
    rows = min(len(task.y), most_rows)
    y = np.log(task.y) if name in PRICES else task.y
    for seed in range(4 * count if len(y) <= SMALL_ROWS else count):
        order = np.random.default_rng(seed).permutation(len(y))
        parts = np.split(order[: rows + 50_000], [int(0.6 * rows), int(0.8 * rows)])
        if task.loss == "squared_error":
            task = replace(task, y=(y - y[parts[0]].mean()) / y[parts[0]].std())
        yield Split(*(part(task, own) for own in parts))


def truth_splits(name: str, count: int, rows: int) -> Iterator[Split]:
    """Draw noisy rows of a known function. The test rows hold its true values."""
    function, monotone, noise = TRUTHS[name]
    for seed in range(count):
        rng, parts = np.random.default_rng(seed), []
        for size, spread in ((rows, noise), (rows // 3, noise), (20_000, 0)):
            X = rng.random((size, len(monotone)))
            parts.append((X, function(*X.T) + spread * rng.standard_normal(size)))
        centre, scale = parts[0][1].mean(), parts[0][1].std()
        yield Split(
            *(Task(name, X, (y - centre) / scale, monotone, "squared_error") for X, y in parts)
        )
