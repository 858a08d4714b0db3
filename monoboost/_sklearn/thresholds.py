"""Sending a value that lies on a threshold the way that XGBoost does."""

from dataclasses import replace
from typing import Any

import numpy as np

from monoboost._data.inputs import Input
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
    thresholds = nodes["threshold"]
    with np.errstate(over="ignore", invalid="ignore"):  # past float32's range, nothing moves
        rounded = thresholds.astype(np.float32)
        reach = 4 * np.abs(np.spacing(rounded))
    values = np.empty((1, columns.n_rows))
    for feature in np.unique(features[features >= 0]):
        columns.copy_to(feature, values)
        splits = np.flatnonzero((features == feature) & np.isfinite(reach))
        seen = np.unique(values)
        low, high = (
            seen.searchsorted(thresholds[splits] + side * reach[splits]) for side in (-1, 1)
        )
        free = splits[high - low < 2]
        thresholds[free] = float64_thresholds(rounded[free])
    nodes.flags.writeable = False
    return Model(replace(state, trees=replace(state.trees, nodes=nodes)))
