"""The tables that the benchmarks fit: seeded synthetic shapes, and real ones from a folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

# name: rows, features, loss, depth
SHAPES = {
    "2k x 10": (2_000, 10, "squared_error", 6),
    "20k x 20": (20_000, 20, "squared_error", 6),
    "100k x 20": (100_000, 20, "squared_error", 6),
    "1M x 28, logistic": (1_000_000, 28, "logistic", 6),
    "30k x 400": (30_000, 400, "squared_error", 6),
    "200k x 28, depth 10": (200_000, 28, "squared_error", 10),
}
# name: such a shape, and what to change in its task, given a random generator
STRESS: dict[str, tuple[tuple, Callable[["Task", np.random.Generator], dict]]] = {
    "200 x 10": ((200, 10), lambda t, rng: {}),
    "5M x 12, 30 trees": ((5_000_000, 12), lambda t, rng: {"rounds": 30}),
    "8k x 2,000, 30 trees": ((8_000, 2_000, "logistic"), lambda t, rng: {"rounds": 30}),
    "250k x 16, depth 2": ((250_000, 16, "logistic", 2), lambda t, rng: {}),
    "80k x 24, depth 12, 30 trees": (
        (80_000, 24, "squared_error", 12),
        lambda t, rng: {"rounds": 30},
    ),
    "5k x 15, 5,000 trees": ((5_000, 15), lambda t, rng: {"rounds": 5_000}),
    "200k x 30, 7 values": (
        (200_000, 30, "logistic"),
        lambda t, rng: {"X": np.round(1.5 * t.X).clip(-3, 3)},
    ),
    "150k x 60, 90% missing": (
        (150_000, 60),
        lambda t, rng: {"X": np.where(rng.random(t.X.shape) < 0.9, np.nan, t.X)},
    ),
    "120k x 40, Fortran float32": (
        (120_000, 40, "logistic"),
        lambda t, rng: {"X": np.asfortranarray(t.X, np.float32)},
    ),
    "100k x 20, 2,048 bins": ((100_000, 20), lambda t, rng: {"bins": 2_048}),
    "150k x 30, sampled": ((150_000, 30, "logistic"), lambda t, rng: {"share": 0.7}),
    "90k x 25, weighted": ((90_000, 25), lambda t, rng: {"weight": rng.uniform(0.5, 2, 90_000)}),
    "60k x 25, validated": (
        (90_000, 25, "logistic"),
        lambda t, rng: {"X": t.X[:60_000], "y": t.y[:60_000], "held": (t.X[60_000:], t.y[60_000:])},
    ),
}
TABLES = ("flights", "give_me_some_credit", "adult", "blog_feedback")


@dataclass(frozen=True)
class Task:
    """One fit, described so that every library can do the same work."""

    name: str
    X: np.ndarray
    y: np.ndarray
    monotone: list[int]
    loss: str
    depth: int = 6
    rounds: int = 100
    bins: int = 256
    share: float = 1.0  # of the rows, and of the features, that a tree sees
    weight: np.ndarray | None = None
    held: tuple[np.ndarray, np.ndarray] | None = None  # rows to score after each round

    def loss_of(self, predictions: np.ndarray) -> float:
        """Return the training RMSE or log loss."""
        predictions = np.asarray(predictions, dtype=np.float64)
        if self.loss == "squared_error":
            return float(np.sqrt(np.mean((predictions - self.y) ** 2)))
        likelihood = np.where(self.y == 1, predictions, 1 - predictions)
        return float(-np.mean(np.log(np.maximum(likelihood, 1e-15))))


def synthetic(
    name: str, rows: int, features: int, loss: str = "squared_error", depth: int = 6
) -> Task:
    """Draw normal features; ten carry signal, and four of those are constrained."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, features))
    x = [X[:, j % features] for j in range(10)]
    signal = x[0] + np.tanh(2 * x[1]) - 0.7 * x[2] - (x[3] > 0.5) * (1 + (x[4] > 0))
    signal += np.sin(2 * x[5]) + 0.5 * (1 + x[6]) * (1 + x[7]) + 0.5 * np.abs(x[8]) + 0.3 * x[9]
    if loss == "logistic":
        y = (signal + rng.logistic(size=rows) > 0).astype(np.float64)
    else:
        y = signal + rng.standard_normal(rows)
    return Task(name, X, y, ([1, 1, -1, -1] + [0] * features)[:features], loss, depth)


def real(name: str, folder: Path) -> Task:
    """Read a table that `folder/manifest.json` describes, with its labels as integer codes."""
    about = json.loads((folder / "manifest.json").read_text())[name]
    table = pd.read_parquet(folder / about["file"])
    y = table.pop(about["target"]).to_numpy(np.float64)
    table = table.drop(columns=[*about["exclude"], about.get("split")], errors="ignore")
    for column in table.select_dtypes(exclude=["number", "bool"]).columns.union(
        about["categorical"]
    ):
        codes = table[column].astype("category").cat.codes
        table[column] = codes.where(codes >= 0)
    X = np.ascontiguousarray(table.to_numpy(np.float64, na_value=np.nan))
    monotone = [about["monotone"].get(column, 0) for column in table.columns]
    return Task(name, X, y, monotone, "logistic" if about["task"] == "binary" else "squared_error")


def load(name: str, folder: Path | None) -> Task:
    """Return a named shape, a table of the folder, or a shape written ROWSxFEATURESxDEPTH."""
    if name in SHAPES:
        return synthetic(name, *SHAPES[name])
    if name in STRESS:
        shape, change = STRESS[name]
        task = synthetic(name, *shape)
        return replace(task, **change(task, np.random.default_rng(1)))
    if name[0].isdigit():
        rows, features, depth = map(int, name.split("x"))
        return synthetic(name, rows, features, "squared_error", depth)
    if folder is None:
        raise SystemExit(f"{name} is not a synthetic shape, so it needs --data DIR")
    return real(name, folder)
