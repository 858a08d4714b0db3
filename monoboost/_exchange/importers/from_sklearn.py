"""What a scikit-learn histogram model says beside its trees."""

from copy import copy
from typing import Any

import numpy as np

from monoboost._data.arrays import is_missing
from monoboost._exchange.importers.source import ForeignModel, labelled
from monoboost._losses.registry import BUILT_IN, decode_loss


def sklearn_source(model: Any, treelite: Any) -> ForeignModel:
    """Read a fitted HistGradientBoostingRegressor or HistGradientBoostingClassifier."""
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    classes = getattr(model, "classes_", None)
    name = model.loss
    if name == "log_loss" and classes is not None:
        name = "softmax" if len(classes) > 2 else "logistic"
    if not isinstance(name, str) or name not in BUILT_IN:
        raise ValueError(f"monoboost has no loss like {name!r}")
    loss = decode_loss(name, {"alpha": model.quantile} if name == "quantile" else {})
    features = {}
    columns = None
    if model._preprocessor is not None:  # it encodes the categories, and moves them to the front
        columns = np.argsort(~model.is_categorical_, kind="stable")
        encoder = model._preprocessor.named_transformers_["encoder"]
        for j, labels in zip(columns.tolist(), encoder.categories_, strict=False):
            features[j] = labelled(
                "category", [label for label in labels if not is_missing(label)], j
            )
    # Treelite refuses text labels and some losses, and only the trees are needed of it.
    bare = copy(model)
    bare._preprocessor = None
    bare.loss = "squared_error" if classes is None else "log_loss"
    names = getattr(model, "feature_names_in_", None)
    trees = treelite.sklearn.import_model(bare)
    monotone = () if model.monotonic_cst is None else model.monotonic_cst
    if isinstance(monotone, dict):
        monotone = [monotone.get(name, 0) for name in model.feature_names_in_]
    source = ForeignModel(
        "scikit-learn", trees, loss, names, features, classes=classes, columns=columns
    )
    return source._replace(monotone=[int(direction) for direction in monotone])
