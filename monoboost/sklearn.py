"""Estimators for scikit-learn. They need the `sklearn` extra."""

from dataclasses import dataclass, fields, make_dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

try:
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.metrics import accuracy_score, r2_score
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError(
        "monoboost's estimators need scikit-learn 1.9 or later: pip install -U scikit-learn"
    ) from error

from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.classes import classes_in
from monoboost._data.values import label_of
from monoboost._losses.protocol import Loss
from monoboost._losses.ranking import Ranking
from monoboost._losses.registry import checked_loss
from monoboost._model.evaluation import scored
from monoboost._model.model import ModelLike, as_model
from monoboost._model.rows import RawData
from monoboost._params import ADDED_FIELDS, Params
from monoboost._sklearn.base import ModelEstimator, label_vector, refuse_unpaired
from monoboost._sklearn.classes import class_labels, sorted_classes, with_binary_labels
from monoboost._sklearn.docstrings import describes_params
from monoboost._sklearn.xgboost_regressor import XGBoostRegressor
from monoboost._training.setup.holdout import Validation
from monoboost._training.train import Callback
from monoboost._typing import Array, MatrixLike, RowValues, VectorLike

__all__ = ["MonoBoostClassifier", "MonoBoostRanker", "MonoBoostRegressor", "XGBoostRegressor"]

if TYPE_CHECKING:

    @dataclass(frozen=True, kw_only=True)
    class _Fields(Params):
        random_state: int | np.random.RandomState | None = 0  # type: ignore[assignment]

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
        self, given: RawData, held: Validation, callback: Callback | None, init_model: Any
    ) -> Self:
        """Fit to rows as `fit` got them. Without validation rows, `held` holds only None."""
        if any(value is not None for value in vars(held).values()) and (
            held.X is None or held.y is None
        ):
            raise ValueError("a validation set needs both X_val and y_val")
        for rows in (given, held):
            refuse_unpaired(rows.X, rows.y, rows.weight)
        params = {field.name: getattr(self, field.name) for field in fields(Params)}
        prior = None if init_model is None else as_model(init_model)
        loss = getattr(prior, "loss", None) if self.loss is None else checked_loss(self.loss)
        X = self._features(given.X, reset=True)
        y, y_val = self._labels(given, held, prior is not None)
        params["loss"] = self._loss_for(y, loss)
        validation = None
        if held.X is not None:
            validation = replace(held, X=self._features(held.X), y=y_val)
        options = {name: value for name, value in vars(given).items() if name not in ("X", "y")}
        options |= {"validation": validation, "callback": callback, "init_model": prior}
        self._train(X, y, params, **options)
        self._describe_labels(given.y, y)
        return self

    def _labels(self, given: RawData, held: Validation, continues: bool) -> tuple[Any, Any]:
        """Return the training and the validation labels, as `train` takes them."""
        return label_vector(given.y), None if held.y is None else label_vector(held.y)

    def _loss_for(self, y: Any, loss: Loss | None) -> Loss | None:
        """Return the loss for the task, or raise ValueError if the given one does not suit."""
        raise NotImplementedError

    def _describe_labels(self, given_y: Any, y: Any) -> None:
        """Record what scikit-learn expects to know of the labels, once the model is fitted."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super(_Fields, self).__setstate__(ADDED_FIELDS | state)


@describes_params
class MonoBoostRegressor(RegressorMixin, _MonoBoost):
    """Monotone gradient-boosted trees for regression.

    Attributes
    ----------
    model_
        The fitted `Model`, with its history, trees and `save`.

    Examples
    --------
    >>> import monoboost as mb
    >>> regressor = mb.MonoBoostRegressor(monotone=[+1]).fit([[1], [2]] * 20, [5, 7] * 20)
    >>> regressor.predict([[1], [2]]).round(1)
    array([5., 7.])
    """

    # A model that was fitted with these cannot be scored without them.
    __metadata_request__score: ClassVar[dict[str, bool]] = {"offset": True, "exposure": True}

    def fit(
        self,
        X: MatrixLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        X_val: MatrixLike | None = None,
        y_val: VectorLike | None = None,
        sample_weight_val: VectorLike | None = None,
        offset: RowValues | None = None,
        offset_val: RowValues | None = None,
        exposure: RowValues | None = None,
        exposure_val: RowValues | None = None,
        callback: Callback | None = None,
        init_model: ModelLike | None = None,
    ) -> Self:
        """Fit the model, as `train` does. `X_val` and `y_val` replace `validation_fraction`."""
        held = Validation(X_val, y_val, sample_weight_val, offset_val, exposure_val)
        return self._fit(RawData(X, y, sample_weight, offset, exposure), held, callback, init_model)

    def _loss_for(self, y: Any, loss: Loss | None) -> Loss | None:
        if loss is not None and loss._task not in ("regression", "binary"):
            other = "MonoBoostRanker" if loss._task == "ranking" else "MonoBoostClassifier"
            raise ValueError(f"the {loss.name} loss needs {other}")
        return loss

    def predict(
        self, X: MatrixLike, *, offset: RowValues | None = None, exposure: RowValues | None = None
    ) -> Array:
        """Return one prediction for each row, or a column for each of several quantiles."""
        return self._predict(X, offset=offset, exposure=exposure)

    def score(
        self,
        X: MatrixLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        offset: RowValues | None = None,
        exposure: RowValues | None = None,
    ) -> float:
        """Return R², with each row's offset and exposure if the model takes them."""
        refuse_unpaired(X, y, sample_weight)
        predictions = self.predict(X, offset=offset, exposure=exposure)
        return float(r2_score(y, predictions, sample_weight=sample_weight))


@describes_params
class MonoBoostClassifier(ClassifierMixin, _MonoBoost):
    """Monotone gradient-boosted trees for classes.

    The default loss is logistic for two classes, and softmax for more. For directions on more
    classes, set `loss="ordinal"`. With two, directions apply to the probability of `positive`.
    Without that, it is the later level of an ordered type, or else the label that sorts last.

    Attributes
    ----------
    classes_
        The labels, sorted, as scikit-learn's metrics expect the columns to be.
    model_
        The fitted `Model`.

    Examples
    --------
    >>> import monoboost as mb
    >>> classifier = mb.MonoBoostClassifier(monotone=[+1], positive="good")
    >>> classifier.fit([[1], [2]] * 20, ["bad", "good"] * 20).predict([[3]]).tolist()
    ['good']
    """

    __metadata_request__score: ClassVar[dict[str, bool]] = {"offset": True}

    def fit(
        self,
        X: MatrixLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        X_val: MatrixLike | None = None,
        y_val: VectorLike | None = None,
        sample_weight_val: VectorLike | None = None,
        offset: RowValues | None = None,
        offset_val: RowValues | None = None,
        callback: Callback | None = None,
        init_model: ModelLike | None = None,
    ) -> Self:
        """Fit the model, as `train` does. `X_val` and `y_val` replace `validation_fraction`."""
        held = Validation(X_val, y_val, sample_weight_val, offset_val)
        return self._fit(RawData(X, y, sample_weight, offset), held, callback, init_model)

    def _labels(self, given: RawData, held: Validation, continues: bool) -> tuple[Any, Any]:
        y = class_labels(given.y, given.weight, "y").column
        if held.y is None:
            return y, None
        y_val = class_labels(held.y, held.weight, "y_val")
        if not continues:  # this names an unknown label as the caller knows it
            y_val.positions(classes_in(y, False, map(label_of, y.values)))
        return y, y_val.column

    def _loss_for(self, y: Any, loss: Loss | None) -> Loss:
        if loss is None:
            return checked_loss("logistic" if len(classes_in(y, False)) == 2 else "softmax")
        if loss._link.name in ("identity", "sort", "exp"):
            raise ValueError(f"the loss {loss.name!r} has no transform to a probability")
        return loss

    def _describe_labels(self, given_y: Any, y: Any) -> None:
        labels = self.model_._state.outcome.labels or (0, 1)
        self.classes_ = sorted_classes(labels, y, given_y)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "model_") and self.model_._state.outcome.labels is None:
            self.model_ = with_binary_labels(self.model_, self.classes_)

    def _places(self) -> list[int]:
        """Return the model's position for each of `classes_`."""
        labels = self.model_._state.outcome.labels
        if labels is None:  # they are 0 and 1
            return [0, 1]
        return [labels.index(label_of(label)) for label in self.classes_]

    def decision_function(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return the log-odds of `classes_[1]`; with more classes, the log-probabilities."""
        check_is_fitted(self)
        if self.model_.classes is None:
            log_odds = self._predict(X, raw=True, offset=offset)
            return log_odds if self._places() == [0, 1] else -log_odds
        scores = np.log(np.maximum(self.predict_proba(X, offset=offset), 1e-300))
        return np.asarray(scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict_proba(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return each row's probability of each class, in the order of `classes_`."""
        found = self._predict(X, offset=offset)
        if found.ndim == 2:
            return found[:, self._places()]
        negative, positive = self._places()
        both = np.empty((len(found), 2))
        both[:, negative] = 1 - found
        both[:, positive] = found
        return both

    def predict_cumulative(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return P(y >= k) under the ordinal loss, in the order of `model_.classes`."""
        check_is_fitted(self)
        return self.model_.predict_cumulative(self._features(X), offset=offset, n_jobs=self.n_jobs)

    def predict(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X, offset=offset).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(
        self,
        X: MatrixLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        offset: RowValues | None = None,
    ) -> float:
        """Return the accuracy, with each row's offset if the model takes one."""
        refuse_unpaired(X, y, sample_weight)
        # By label, since scikit-learn's own accuracy refuses intervals and integers as objects.
        column = class_labels(y, sample_weight, "y").column
        places = {label_of(label): place for place, label in enumerate(self.classes_)}
        actual = column.mapped([places.get(label_of(value), -1) for value in column.values])
        likeliest = self.predict_proba(X, offset=offset).argmax(axis=1)
        return float(accuracy_score(np.nan_to_num(actual), likeliest, sample_weight=sample_weight))


@describes_params
class MonoBoostRanker(_MonoBoost):
    """Monotone gradient-boosted trees for ranking.

    Attributes
    ----------
    model_
        The fitted `Model`.

    Examples
    --------
    >>> import monoboost as mb
    >>> queries = [row // 2 for row in range(40)]
    >>> ranker = mb.MonoBoostRanker().fit([[0], [1]] * 20, [0, 2] * 20, group=queries)
    >>> ranker.predict([[0], [1]]).argmax().item()
    1
    """

    def fit(
        self,
        X: MatrixLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        group: RowValues | None = None,
        X_val: MatrixLike | None = None,
        y_val: VectorLike | None = None,
        sample_weight_val: VectorLike | None = None,
        group_val: RowValues | None = None,
        callback: Callback | None = None,
        init_model: ModelLike | None = None,
    ) -> Self:
        """Fit to grades of relevance. `group` is each row's query id, or that column's name."""
        self._group = group if isinstance(group, str) else None
        held = Validation(X_val, y_val, sample_weight_val, group=group_val)
        return self._fit(RawData(X, y, sample_weight, group=group), held, callback, init_model)

    def _loss_for(self, y: Any, loss: Loss | None) -> Loss:
        loss = loss or Ranking()
        if loss._task != "ranking":
            raise ValueError(f"MonoBoostRanker needs the ranking loss, not {loss.name!r}")
        return loss

    def predict(self, X: MatrixLike) -> Array:
        """Return each row's score. Within a query, the higher comes first."""
        return self._predict(X)

    def score(
        self,
        X: MatrixLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        group: RowValues | None = None,
    ) -> float:
        """Return the mean NDCG at the loss's `k`. `group` may be left out if `fit` named it."""
        check_is_fitted(self)
        refuse_unpaired(X, y, sample_weight)
        group = self._group if group is None else group
        rows, raw = scored(
            self.model_, RawData(self._features(X), label_vector(y), sample_weight, group=group)
        )
        loss = self.model_.loss
        return 1 - loss._scorer(rows.labels, ThreadPool(1))(loss, raw)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
