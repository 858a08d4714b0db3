"""Measuring a model against labels."""

import numpy as np

from monoboost._data.dataset import Dataset
from monoboost._data.features.schema import Schema
from monoboost._data.input.inputs import Input
from monoboost._data.raw_data import RawData
from monoboost._data.targets.reading import checked_rows, dropped_rows
from monoboost._losses.protocol import Loss
from monoboost._model.model import Model
from monoboost._model.state import Outcome
from monoboost._threads import thread_count
from monoboost._typing import Array


def other_rows(given: RawData, X: Input, schema: Schema, loss: Loss, outcome: Outcome) -> Dataset:
    """Return labelled rows that are read as the training rows were. X is `given.X`, read."""
    given = given.like(outcome, "training")
    dropped = dropped_rows(given, X)
    return checked_rows(schema.columns(X, dropped), X, given, loss, outcome, dropped)


def scored(model: Model, given: RawData) -> tuple[Dataset, Array]:
    """Return the rows, and the model's raw scores with their offsets, in a row for each output."""
    X = Input(given.X)
    model._state.refuse_sparse(X)
    rows = other_rows(given, X, model._state.schema, model.loss, model._state.outcome)
    scores = model._forest.raw_scores(rows.columns, thread_count(None))
    return rows, rows.labels.with_offset(np.atleast_2d(scores.T))
