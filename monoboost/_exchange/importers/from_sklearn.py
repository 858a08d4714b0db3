"""Reading a scikit-learn histogram model. Treelite loads its trees, and this reads the rest."""

from copy import copy
from typing import Any

import numpy as np

from monoboost._data.features.feature import Feature
from monoboost._data.input.arrays import is_missing
from monoboost._exchange.importers.source import ForeignModel, labelled
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import BUILT_IN, decode_loss


def sklearn_source(model: Any, treelite: Any) -> ForeignModel:
    """Read a fitted HistGradientBoostingRegressor or HistGradientBoostingClassifier."""
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    classes = getattr(model, "classes_", None)
    loss = _loss(model, classes)
    categories = {}
    columns = None
    if model._preprocessor is not None:  # it encodes the categories, and moves them to the front
        columns = np.argsort(~model.is_categorical_, kind="stable")
        categories = _categories(model)

    # Treelite refuses text labels and some losses, and only the trees are needed of it.
    bare = copy(model)
    bare._preprocessor = None
    bare.loss = "squared_error" if classes is None else "log_loss"
    return ForeignModel(
        library="scikit-learn",
        trees=treelite.sklearn.import_model(bare),
        loss=loss,
        names=getattr(model, "feature_names_in_", None),
        categories=categories,
        classes=classes,
        columns=columns,
        monotone=_directions(model),
    )


def _loss(model: Any, classes: Any) -> Loss:
    name = model.loss
    if name == "log_loss" and classes is not None:
        name = "softmax" if len(classes) > 2 else "logistic"
    if not isinstance(name, str) or name not in BUILT_IN:
        raise ValueError(f"monoboost has no loss like {name!r}")
    params = {"alpha": model.quantile} if name == "quantile" else {}
    return decode_loss(name, params)


def _categories(model: Any) -> dict[int, Feature]:
    """Return the features that are categories, by their position among the user's columns."""
    positions = np.flatnonzero(model.is_categorical_).tolist()
    encoder = model._preprocessor.named_transformers_["encoder"]
    categories = {}
    for j, labels in zip(positions, encoder.categories_, strict=True):
        levels = [label for label in labels if not is_missing(label)]
        categories[j] = labelled("category", levels, j)
    return categories


def _directions(model: Any) -> list[int]:
    constraints = model.monotonic_cst
    if constraints is None:
        return []
    if isinstance(constraints, dict):
        constraints = [constraints.get(name, 0) for name in model.feature_names_in_]
    return [int(direction) for direction in constraints]
