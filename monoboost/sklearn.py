"""Estimators for scikit-learn. They need the `sklearn` extra."""

from dataclasses import fields, make_dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

try:
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError(
        "monoboost's estimators need scikit-learn 1.9 or later: pip install -U scikit-learn"
    ) from error

from monoboost._core.team import Team
from monoboost._data.arrays import Array
from monoboost._data.values import label_of
from monoboost._losses.classes import Ordinal, Softmax
from monoboost._losses.log_link import LogLink
from monoboost._losses.protocol import Loss, inherits
from monoboost._losses.ranking import Ranking
from monoboost._losses.registry import checked_loss
from monoboost._losses.regression import Quantile
from monoboost._model.evaluation import Metric, scored
from monoboost._model.model import as_model
from monoboost._model.rows import Given
from monoboost._params import Params
from monoboost._sklearn.base import ModelEstimator, label_vector
from monoboost._sklearn.classes import is_second_class, sorted_classes
from monoboost._sklearn.xgboost_regressor import XGBoostRegressor
from monoboost._training.holdout import Validation
from monoboost._training.train import Callback

__all__ = ["MonoBoostClassifier", "MonoBoostRanker", "MonoBoostRegressor", "XGBoostRegressor"]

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
    def _fit(
        self, given: Given, held: Validation, callback: Callback | None, init_model: Any
    ) -> Self:
        """Fit to rows as `fit` got them. Without validation rows, `held` holds only None."""
        if any(own is not None for own in vars(held).values()) and (
            held.X is None or held.y is None
        ):
            raise ValueError("a validation set needs both X_val and y_val")
        params = {field.name: getattr(self, field.name) for field in fields(Params)}
        prior = None if init_model is None else as_model(init_model)
        loss = getattr(prior, "loss", None) if self.loss is None else checked_loss(self.loss)
        X = self._features(given.X, reset=True)
        params["loss"] = self._learn_task(given, loss, init_model)
        validation = None
        if held.X is not None:
            y_val = self._encode(held, params["loss"], "y_val")
            validation = replace(held, X=self._features(held.X), y=y_val)
        options = {name: own for name, own in vars(given).items() if name not in ("X", "y")}
        options |= {"validation": validation, "callback": callback, "init_model": prior}
        self._train(X, self._encode(given, params["loss"], "y"), params, **options)
        return self

    def _learn_task(self, given: Given, loss: Loss | None, init_model: Any) -> Loss | None:
        """Record what the labels say about the task, and return the loss for it."""
        raise NotImplementedError

    def _encode(self, given: Given, loss: Loss | None, name: str) -> Any:
        """Return the labels as the loss takes them."""
        return label_vector(given.y)


class MonoBoostRegressor(RegressorMixin, _MonoBoost):
    """Monotone gradient-boosted trees for regression. Its parameters are the fields of `Params`.

    Attributes:
        model_: The fitted `Model`, with its history, trees and `save`.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset: Any = None,
        offset_val: Any = None,
        exposure: Any = None,
        exposure_val: Any = None,
        callback: Callback | None = None,
        init_model: Any = None,
    ) -> Self:
        """Fit the model, as `train` does. `X_val` and `y_val` replace `validation_fraction`."""
        held = Validation(X_val, y_val, sample_weight_val, offset_val, exposure_val)
        return self._fit(Given(X, y, sample_weight, offset, exposure), held, callback, init_model)

    def _learn_task(self, given: Given, loss: Loss | None, init_model: Any) -> Loss | None:
        if isinstance(loss, Ordinal | Softmax | Ranking):
            other = "MonoBoostRanker" if isinstance(loss, Ranking) else "MonoBoostClassifier"
            raise ValueError(f"the {loss.name} loss needs {other}")
        return loss

    def predict(self, X: Any, *, offset: Any = None, exposure: Any = None) -> Array:
        """Return one prediction for each row, or a column for each of several quantiles."""
        return self._predict(X, offset=offset, exposure=exposure)


class MonoBoostClassifier(ClassifierMixin, _MonoBoost):
    """Monotone gradient-boosted trees for classes. Its parameters are the fields of `Params`.

    The default loss is logistic for two classes, where directions apply to the probability of
    `classes_[1]`, and softmax for more. For directions on more classes, set `loss="ordinal"`.

    Attributes:
        classes_: The labels, sorted, as scikit-learn's metrics expect the columns to be.
        model_: The fitted `Model`.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset: Any = None,
        offset_val: Any = None,
        callback: Callback | None = None,
        init_model: Any = None,
    ) -> Self:
        """Fit the model, as `train` does. `X_val` and `y_val` replace `validation_fraction`."""
        held = Validation(X_val, y_val, sample_weight_val, offset_val)
        return self._fit(Given(X, y, sample_weight, offset), held, callback, init_model)

    def _learn_task(self, given: Given, loss: Loss | None, init_model: Any) -> Loss:
        if hasattr(init_model, "classes_"):
            self.classes_ = init_model.classes_
        elif getattr(init_model, "classes", None):
            self.classes_ = np.array(sorted(init_model.classes))
        else:
            self.classes_ = sorted_classes(label_vector(given.y), given.weight)
        loss = loss or checked_loss("logistic" if len(self.classes_) == 2 else "softmax")
        if isinstance(loss, Ordinal | Softmax):
            return loss
        if any(inherits(loss, "transform", kind) for kind in (Loss, Quantile, LogLink)):
            raise ValueError(f"the loss {loss.name!r} has no transform to a probability")
        if len(self.classes_) > 2:
            raise ValueError(
                f"y has {len(self.classes_)} classes, and the loss {loss.name!r} takes two. "
                "Use loss='ordinal' if they have an order, else 'softmax'."
            )
        return loss

    def _encode(self, given: Given, loss: Loss | None, name: str) -> Any:
        if isinstance(loss, Ordinal | Softmax):
            return given.y  # its type may give the order
        return is_second_class(label_vector(given.y), given.weight, self.classes_, name)

    def _sorted(self, columns: Array) -> Array:
        """Return a column for each of the model's classes, in the order of `classes_`."""
        places = {label: place for place, label in enumerate(self.model_.classes or ())}
        return columns[:, [places[label_of(label)] for label in self.classes_]]  # type: ignore[index]

    def decision_function(self, X: Any, *, offset: Any = None) -> Array:
        """Return the log-odds of `classes_[1]`; with more classes, the log-probabilities."""
        check_is_fitted(self)
        if self.model_.classes is None:
            return self._predict(X, raw=True, offset=offset)
        scores = np.log(np.maximum(self.predict_proba(X, offset=offset), 1e-300))
        return np.asarray(scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """Return each row's probability of each class."""
        found = self._predict(X, offset=offset)
        if found.ndim == 2:
            return self._sorted(found)
        both = np.empty((len(found), 2))
        both[:, 0], both[:, 1] = 1 - found, found
        return both

    def predict_cumulative(self, X: Any, *, offset: Any = None) -> Array:
        """Return P(y >= k) under the ordinal loss, in the order of `model_.classes`."""
        check_is_fitted(self)
        return self.model_.predict_cumulative(self._features(X), offset=offset, n_jobs=self.n_jobs)

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X, offset=offset).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class MonoBoostRanker(_MonoBoost):
    """Monotone gradient-boosted trees for ranking. Its parameters are the fields of `Params`.

    Attributes:
        model_: The fitted `Model`.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        group_val: Any = None,
        callback: Callback | None = None,
        init_model: Any = None,
    ) -> Self:
        """Fit to grades of relevance. `group` is each row's query id, or that column's name."""
        self._group = group if isinstance(group, str) else None
        held = Validation(X_val, y_val, sample_weight_val, group=group_val)
        return self._fit(Given(X, y, sample_weight, group=group), held, callback, init_model)

    def _learn_task(self, given: Given, loss: Loss | None, init_model: Any) -> Loss:
        if not isinstance(loss := loss or Ranking(), Ranking):
            raise ValueError(f"MonoBoostRanker needs the ranking loss, not {loss.name!r}")
        return loss

    def predict(self, X: Any) -> Array:
        """Return each row's score. Within a query, the higher comes first."""
        return self._predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, group: Any = None) -> float:
        """Return the mean NDCG at the loss's `k`. `group` may be left out if `fit` named it."""
        check_is_fitted(self)
        group = self._group if group is None else group
        rows, raw = scored(
            self.model_, Given(self._features(X), label_vector(y), sample_weight, group=group)
        )
        return 1 - Metric(rows.labels, Team(1))(self.model_.loss, raw)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
