"""Measuring a model against labels."""

import numpy as np

from monoboost._core.loss.ranking import Queries
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.inputs import Input
from monoboost._data.labels import read_only
from monoboost._data.schema import Schema
from monoboost._losses.classes import Softmax
from monoboost._losses.protocol import Loss
from monoboost._losses.ranking import Ranking, ndcg_shortfall
from monoboost._losses.regression import output_losses
from monoboost._losses.results import loss_number
from monoboost._model.model import Model
from monoboost._model.row_checks import checked_rows, dropped_rows
from monoboost._model.rows import Dataset, RawData, Targets
from monoboost._model.state import Outcome
from monoboost._threads import thread_count
from monoboost._typing import Array


class Metric:
    """A loss's metric on some rows."""

    def __init__(self, labels: Targets, pool: ThreadPool) -> None:
        self._labels = labels
        self._weight = labels.weight_array()
        self._pool = pool
        self._queries: Queries | None = None

    def __call__(self, loss: Loss, raw: Array) -> float:
        """Score raw scores that have a row for each output."""
        y = self._labels.y
        query = self._labels.query
        if isinstance(loss, Ranking) and query is not None:
            self._queries = self._queries or Queries(y, query, loss.k, self._pool)
            return ndcg_shortfall(self._queries, raw[0], self._weight)
        several = isinstance(loss, Softmax) or output_losses(loss)[0] is not loss
        value = loss.metric(y, read_only(raw.T if several else raw[0]), self._weight)
        return loss_number(loss, "metric", value, infinite=True)


def other_rows(given: RawData, schema: Schema, loss: Loss, outcome: Outcome) -> Dataset:
    """Return labelled rows that are read as the training rows were."""
    given, X = given.like(outcome, "training"), Input(given.X)
    dropped = dropped_rows(given, X)
    return checked_rows(schema.columns(X, dropped), X, given, loss, outcome, dropped)


def scored(model: Model, given: RawData) -> tuple[Dataset, Array]:
    """Return the rows, and the model's raw scores with their offsets, in a row for each output."""
    model._state.refuse_sparse(Input(given.X))
    rows = other_rows(given, model._state.schema, model.loss, model._state.outcome)
    scores = model._forest.raw_scores(rows.columns, thread_count(None))
    return rows, rows.labels.with_offset(np.atleast_2d(scores.T))
