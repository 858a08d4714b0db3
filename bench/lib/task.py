"""The description of one fit, which every adapter takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import monoboost as mb

LEARNING_RATE = 0.1
MAX_ROUNDS = 3000  # under early stopping
PATIENCE = 50


@dataclass(frozen=True)
class Task:
    """The data, the loss and the settings of one fit, so that every library does the same work."""

    name: str
    X: Any  # an array, a pandas table or a sparse matrix
    y: np.ndarray  # with an exposure, the total rather than the rate
    monotone: list[int]
    loss: mb.Loss
    depth: int = 6
    rounds: int = 100
    bins: int = 256
    subsample: float = 1.0  # the share of the rows, and of the features, that a tree sees
    weight: np.ndarray | None = None
    exposure: np.ndarray | None = None
    query: np.ndarray | None = None  # a query's rows are next to each other
    validation: "Task | None" = None  # rows to score after each round
    early_stopping_rounds: int | None = None

    @property
    def constrained(self) -> bool:
        return any(self.monotone)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def rates(self) -> np.ndarray:
        """The labels of a peer. None takes an exposure, so each fits rates, weighted by it."""
        if self.exposure is None:
            return self.y
        return self.y / self.exposure

    @property
    def rate_weight(self) -> np.ndarray | None:
        """The weights that go with `rates`. No task has both weights and an exposure."""
        if self.exposure is None:
            return self.weight
        return self.exposure

    def take(self, rows: np.ndarray | slice) -> "Task":
        """Return the task on some of its rows, given as positions, a mask or a slice."""
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        vectors = {}
        for name in ("y", "weight", "exposure", "query"):
            vector = getattr(self, name)
            if vector is not None:
                vectors[name] = vector[rows]
        return replace(self, X=X, **vectors)

    def free(self) -> "Task":
        """Return the task without its monotone constraints."""
        return replace(self, name=f"{self.name}, free", monotone=[0] * len(self.monotone))

    def stopping_on(self, validation: "Task") -> "Task":
        """Return the task with early stopping on these rows."""
        return replace(
            self, validation=validation, rounds=MAX_ROUNDS, early_stopping_rounds=PATIENCE
        )

    def for_peers(self) -> "Task":
        """Return what a peer fits: none has the ordinal loss, so a free softmax stands in."""
        if self.loss.name == "ordinal":
            return replace(self.free(), loss=mb.Softmax())
        return self
