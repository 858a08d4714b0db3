"""Sending a value that lies on a threshold the way that XGBoost does."""

from dataclasses import replace
from typing import Any

import numpy as np

from monoboost._data.input.inputs import Input
from monoboost._exchange.importers.float32 import float64_thresholds
from monoboost._model.model import Model


def with_xgboosts_thresholds(model: Model, X: Any) -> Model:
    """Return the model with `x <= threshold` made to mean XGBoost's `float32(x) < threshold`.

    Whole numbers often lie midway between two others, so this matters to many new rows. A
    threshold between training values that float32 can hardly tell apart stays where it is.
    """
    state = model._state
    nodes = state.trees.nodes.copy()
    columns = state.schema.columns(Input(X))
    features = nodes["feature"].copy()
    thresholds = nodes["threshold"]  # a view, through which `nodes` changes
    with np.errstate(over="ignore", invalid="ignore"):  # past float32's range, nothing moves
        rounded = thresholds.astype(np.float32)
        tolerance = 4 * np.abs(np.spacing(rounded))  # a few steps of float32
    values = np.empty((1, columns.n_rows))
    for feature in np.unique(features[features >= 0]):
        columns.copy_to(feature, values)
        distinct = np.unique(values)
        splits = np.flatnonzero((features == feature) & np.isfinite(tolerance))
        first = distinct.searchsorted(thresholds[splits] - tolerance[splits])
        stop = distinct.searchsorted(thresholds[splits] + tolerance[splits])
        n_close_values = stop - first
        movable = splits[n_close_values < 2]
        thresholds[movable] = float64_thresholds(rounded[movable])
    nodes.flags.writeable = False
    return Model(replace(state, trees=replace(state.trees, nodes=nodes)))
