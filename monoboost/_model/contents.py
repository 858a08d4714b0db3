"""Everything that a model consists of."""

from dataclasses import dataclass

from monoboost._data.schema import Schema
from monoboost._losses.protocol import Loss
from monoboost._model.trees import StoredTrees
from monoboost._params import Params


@dataclass(frozen=True)
class Contents:
    """What training produces, and what a file holds."""

    schema: Schema
    monotone: tuple[int, ...]
    loss: Loss
    params: Params
    base_score: float
    history: tuple[float, ...] | None
    trees: StoredTrees
    out_of_fold: float | None = None  # the metric, for a model from autofit
