"""Estimators for scikit-learn. They need the `sklearn` extra."""

from dataclasses import fields, make_dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

try:
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags
except ImportError as error:
    raise ImportError(
        "monoboost's estimators need scikit-learn 1.9 or later: pip install -U scikit-learn"
    ) from error

from monoboost._data.arrays import Array
from monoboost._losses.protocol import Loss, inherits
from monoboost._losses.registry import checked_loss
from monoboost._params import Params
from monoboost._sklearn.base import ModelEstimator, label_vector
from monoboost._sklearn.classes import is_second_class, two_classes
from monoboost._sklearn.xgboost_regressor import XGBoostRegressor
from monoboost._training.holdout import Validation

__all__ = ["MonoBoostClassifier", "MonoBoostRegressor", "XGBoostRegressor"]

if TYPE_CHECKING:
    _Fields = Params
else:
    # The constructor of Params without its checks, which scikit-learn wants left until `fit`.
    _Fields = make_dataclass(
        "_Fields",
        [(field.name, field.type, field.default) for field in fields(Params)],
        kw_only=True,
        eq=False,
        repr=False,
    )


class _MonoBoost(_Fields, ModelEstimator):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the model. `X_val` and `y_val` replace `validation_fraction` if they are given."""
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("a validation set needs both X_val and y_val")
        params = {field.name: getattr(self, field.name) for field in fields(Params)}
        X, y = self._features(X, reset=True), label_vector(y)
        self._learn_task(y, sample_weight, params)
        validation = None
        if X_val is not None:
            y_val = self._encode(label_vector(y_val), sample_weight_val, "y_val")
            validation = Validation(self._features(X_val), y_val, sample_weight_val)
        self._train(X, self._encode(y, sample_weight, "y"), sample_weight, validation, params)
        return self

    def _learn_task(self, y: Array, weight: Any, params: dict[str, Any]) -> None:
        """Record what the labels say about the task, and complete the parameters for it."""

    def _encode(self, y: Array, weight: Any, name: str) -> Array:
        """Return the labels as the loss takes them."""
        return y


class MonoBoostRegressor(RegressorMixin, _MonoBoost):
    """Monotone gradient-boosted trees for regression. Its parameters are the fields of `Params`.

    Attributes:
        model_: The fitted `Model`, with its history, trees and `save`.
    """

    def predict(self, X: Any) -> Array:
        """Return one prediction for each row."""
        return self._predict(X)


class MonoBoostClassifier(ClassifierMixin, _MonoBoost):
    """Monotone gradient-boosted trees for two classes. Its parameters are the fields of `Params`.

    Directions apply to the probability of `classes_[1]`. The default loss is the logistic one.

    Attributes:
        classes_: The two labels, sorted.
        model_: The fitted `Model`, which predicts the probability of `classes_[1]`.
    """

    def _learn_task(self, y: Array, weight: Any, params: dict[str, Any]) -> None:
        loss = params["loss"] = checked_loss("logistic" if self.loss is None else self.loss)
        if inherits(loss, "transform", Loss):
            raise ValueError(f"the loss {loss.name!r} has no transform to a probability")
        self.classes_ = two_classes(y, weight)

    def _encode(self, y: Array, weight: Any, name: str) -> Array:
        return is_second_class(y, weight, self.classes_, name)

    def decision_function(self, X: Any) -> Array:
        """Return the raw score of `classes_[1]`: its log-odds, under the logistic loss."""
        return self._predict(X, raw=True)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each class."""
        second = self._predict(X)
        both = np.empty((len(second), 2))
        both[:, 0], both[:, 1] = 1 - second, second
        return both

    def predict(self, X: Any) -> Array:
        """Return each row's likelier class."""
        second = self._predict(X) > 0.5
        return np.asarray(self.classes_[second.astype(np.intp)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
