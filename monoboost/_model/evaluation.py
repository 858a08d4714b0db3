"""Measuring a model against labels."""

import numpy as np

from monoboost._data.dataset import Dataset
from monoboost._data.raw_data import RawData
from monoboost._data.reader import read_like_training
from monoboost._model.model import Model
from monoboost._threads import thread_count
from monoboost._typing import Array


def scored(model: Model, raw_data: RawData) -> tuple[Dataset, Array]:
    """Return the rows, and the model's raw scores with their offsets, in a row for each output."""
    state = model._state
    state.refuse_sparse(raw_data.X)
    dataset = read_like_training(raw_data, state.loss._label_rules(), state.encoding)
    scores = model._forest.raw_scores(dataset.columns, thread_count(None))
    return dataset, dataset.targets.with_offset(np.atleast_2d(scores.T))
