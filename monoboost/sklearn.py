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
from monoboost._data.input.values import label_of
from monoboost._data.raw_data import RawData
from monoboost._data.targets.classes import classes_in
from monoboost._losses.protocol import Loss
from monoboost._losses.ranking import Ranking
from monoboost._losses.registry import checked_loss
from monoboost._model.evaluation import scored
from monoboost._model.model import ModelLike, as_model
from monoboost._params import ADDED_FIELDS, Params
from monoboost._sklearn.base import ModelEstimator, label_vector, refuse_unpaired
from monoboost._sklearn.classes import class_labels, sorted_classes, with_binary_labels
from monoboost._sklearn.docstrings import describes_params
from monoboost._sklearn.xgboost_regressor import XGBoostRegressor
from monoboost._training.setup.holdout import Validation
from monoboost._training.train import Callback
from monoboost._typing import Array, MatrixLike, RowValues, VectorLike

__all__ = ["MonoBoostClassifier", "MonoBoostRanker", "MonoBoostRegressor", "XGBoostRegressor"]

MIN_PROBABILITY = 1e-300  # keeps a log-probability finite

# The estimators take the fields of Params, but without its checks, which scikit-learn wants left
# until `fit`. A type checker cannot follow make_dataclass, so it is shown a subclass instead.
if TYPE_CHECKING:

    @dataclass(frozen=True, kw_only=True)
    class _UncheckedParams(Params):
        random_state: int | np.random.RandomState | None = 0  # type: ignore[assignment]

else:
    _UncheckedParams = make_dataclass(
        "_UncheckedParams",
        [(field.name, field.type, field.default) for field in fields(Params)],
        kw_only=True,
        eq=False,
        repr=False,
    )


class _MonoBoost(_UncheckedParams, ModelEstimator):
    """The steps of `fit` that the three estimators share. Each overrides those for its labels."""

    def _fit(
        self, given: RawData, held: Validation, callback: Callback | None, init_model: Any
    ) -> Self:
        """Fit to rows as `fit` got them. Without validation rows, `held` holds only None."""
        has_validation = any(value is not None for value in vars(held).values())
        if has_validation and (held.X is None or held.y is None):
            raise ValueError("a validation set needs both X_val and y_val")
        for rows in (given, held):
            refuse_unpaired(rows.X, rows.y, rows.weight)
        params = {field.name: getattr(self, field.name) for field in fields(Params)}
        prior = None if init_model is None else as_model(init_model)
        loss = None
        if self.loss is not None:
            loss = checked_loss(self.loss)
        elif prior is not None:
            loss = prior.loss

        X = self._features(given.X, reset=True)
        y, y_val = self._labels(given, held, has_init_model=prior is not None)
        params["loss"] = self._loss_for(y, loss)
        validation = None
        if held.X is not None:
            validation = replace(held, X=self._features(held.X), y=y_val)
        options = {name: value for name, value in vars(given).items() if name not in ("X", "y")}
        options |= {"validation": validation, "callback": callback, "init_model": prior}
        self._train(X, y, params, **options)
        self._describe_labels(given.y, y)
        return self

    def _labels(self, given: RawData, held: Validation, has_init_model: bool) -> tuple[Any, Any]:
        """Return the training and the validation labels, as `train` takes them."""
        y = label_vector(given.y)
        y_val = None if held.y is None else label_vector(held.y)
        return y, y_val

    def _loss_for(self, y: Any, loss: Loss | None) -> Loss | None:
        """Return the loss for the task, or raise ValueError if the given one does not suit."""
        raise NotImplementedError

    def _describe_labels(self, given_y: Any, y: Any) -> None:
        """Record what scikit-learn expects to know of the labels, once the model is fitted."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle lacks the newer parameters, which get the values that it had in effect.
        super(_UncheckedParams, self).__setstate__(ADDED_FIELDS | state)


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
        """Fit the model, as `train` does.

        Parameters
        ----------
        X
            A table, a 2-D array, a list of rows, or a SciPy sparse matrix. NaN is missing.
        y
            One finite label for each row.
        sample_weight
            One non-negative weight for each row. Rows of weight 0 are dropped.
        X_val
            Held-out rows for the history and for early stopping. They replace
            `validation_fraction`.
        y_val
            Their labels.
        sample_weight_val
            Their weights.
        offset
            What is added to each row's raw score, or the name of the column that holds it.
        offset_val
            The held-out rows' offset.
        exposure
            Under a log-link loss, the time or the units that each row's y is the total of. It may
            be the name of a column.
        exposure_val
            The held-out rows' exposure.
        callback
            Called after each round with its number, from 0, and the validation metric or None. If
            it returns True, the fit stops and keeps the trees so far.
        init_model
            A Model or a fitted estimator to add trees to.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import monoboost as mb
        >>> regressor = mb.MonoBoostRegressor(loss="poisson")
        >>> regressor = regressor.fit([[1], [2]] * 20, [2, 8] * 20, exposure=[1, 2] * 20)
        >>> regressor.predict([[1], [2]], exposure=1).round(1)
        array([2., 4.])
        """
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
        """Predict each row's label.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        offset
            A number, one for each row, or a column's name. A model that was fitted with an
            offset needs it, unless that was a column which X has too.
        exposure
            Likewise. The prediction is the total, so 1 gives the rate.

        Returns
        -------
        numpy.ndarray
            One prediction for each row, or a column for each of several quantiles.

        Examples
        --------
        >>> import monoboost as mb
        >>> regressor = mb.MonoBoostRegressor().fit([[1], [2]] * 20, [5, 7] * 20)
        >>> regressor.predict([[1], [2]]).round(1)
        array([5., 7.])
        """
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
        """Return R², the coefficient of determination.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        y
            Their true labels.
        sample_weight
            Each row's weight in the score.
        offset
            As for `predict`.
        exposure
            As for `predict`.

        Returns
        -------
        float
            1 for exact predictions, and 0 for ones no better than the mean of y.

        Examples
        --------
        >>> import monoboost as mb
        >>> regressor = mb.MonoBoostRegressor().fit([[1], [2]] * 20, [5, 7] * 20)
        >>> round(regressor.score([[1], [2]], [5, 7]), 2)
        1.0
        """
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
        """Fit the model, as `train` does.

        Parameters
        ----------
        X
            A table, a 2-D array, a list of rows, or a SciPy sparse matrix. NaN is missing.
        y
            Each row's class.
        sample_weight
            One non-negative weight for each row. Rows of weight 0 are dropped.
        X_val
            Held-out rows for the history and for early stopping. They replace
            `validation_fraction`.
        y_val
            Their labels.
        sample_weight_val
            Their weights.
        offset
            What is added to each row's raw score, or the name of the column that holds it.
        offset_val
            The held-out rows' offset.
        callback
            Called after each round with its number, from 0, and the validation metric or None. If
            it returns True, the fit stops and keeps the trees so far.
        init_model
            A Model or a fitted estimator to add trees to.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import monoboost as mb
        >>> classifier = mb.MonoBoostClassifier().fit([[1], [2]] * 20, ["bad", "good"] * 20)
        >>> classifier.classes_.tolist()
        ['bad', 'good']
        """
        held = Validation(X_val, y_val, sample_weight_val, offset_val)
        return self._fit(RawData(X, y, sample_weight, offset), held, callback, init_model)

    def _labels(self, given: RawData, held: Validation, has_init_model: bool) -> tuple[Any, Any]:
        y = class_labels(given.y, given.weight, "y").column
        if held.y is None:
            return y, None
        y_val = class_labels(held.y, held.weight, "y_val")
        if not has_init_model:  # which may know more classes than y has
            # Raise now for a class that y lacks, so that the error names y_val.
            y_val.positions(classes_in(y, False, map(label_of, y.values)))
        return y, y_val.column

    def _loss_for(self, y: Any, loss: Loss | None) -> Loss:
        if loss is None:
            n_classes = len(classes_in(y, False))
            return checked_loss("logistic" if n_classes == 2 else "softmax")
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

    def _class_positions(self) -> list[int]:
        """Return the model's position for each of `classes_`."""
        labels = self.model_._state.outcome.labels
        if labels is None:  # they are 0 and 1
            return [0, 1]
        return [labels.index(label_of(label)) for label in self.classes_]

    def decision_function(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return scores that rise with the probabilities.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        offset
            A number, one for each row, or a column's name. A model that was fitted with an
            offset needs it, unless that was a column which X has too.

        Returns
        -------
        numpy.ndarray
            With two classes, each row's log-odds of `classes_[1]`. With more, a column of
            log-probabilities for each class.

        Examples
        --------
        >>> import monoboost as mb
        >>> classifier = mb.MonoBoostClassifier().fit([[1], [2]] * 20, ["bad", "good"] * 20)
        >>> (classifier.decision_function([[1], [2]]) > 0).tolist()
        [False, True]
        """
        check_is_fitted(self)
        if self.model_.classes is None:
            log_odds = self._predict(X, raw=True, offset=offset)
            # The model's own are of its positive class, which may be classes_[0].
            return log_odds if self._class_positions() == [0, 1] else -log_odds
        probabilities = self.predict_proba(X, offset=offset)
        log_probabilities: Array = np.log(np.maximum(probabilities, MIN_PROBABILITY))
        if len(self.classes_) == 2:
            return np.asarray(log_probabilities[:, 1] - log_probabilities[:, 0])
        return log_probabilities

    def predict_proba(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return each row's probability of each class.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        offset
            A number, one for each row, or a column's name. A model that was fitted with an
            offset needs it, unless that was a column which X has too.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, classes), with the columns in the order of `classes_`.

        Examples
        --------
        >>> import monoboost as mb
        >>> classifier = mb.MonoBoostClassifier().fit([[1], [2]] * 20, ["bad", "good"] * 20)
        >>> classifier.predict_proba([[2]]).round()
        array([[0., 1.]])
        """
        predictions = self._predict(X, offset=offset)
        if predictions.ndim == 2:
            return predictions[:, self._class_positions()]
        # The logistic loss gives only the positive class's probability.
        negative, positive = self._class_positions()
        probabilities = np.empty((len(predictions), 2))
        probabilities[:, negative] = 1 - predictions
        probabilities[:, positive] = predictions
        return probabilities

    def predict_cumulative(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return P(y >= k) for each class k, under the ordinal loss.

        These are the probabilities that the directions apply to.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        offset
            A number, one for each row, or a column's name. A model that was fitted with an
            offset needs it, unless that was a column which X has too.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, classes), with the columns in the order of `model_.classes`.

        Examples
        --------
        >>> import monoboost as mb
        >>> classifier = mb.MonoBoostClassifier(loss="ordinal", monotone=[+1])
        >>> classifier = classifier.fit([[1], [2], [3]] * 20, [0, 1, 2] * 20)
        >>> classifier.predict_cumulative([[2]]).round()
        array([[1., 1., 0.]])
        """
        check_is_fitted(self)
        return self.model_.predict_cumulative(self._features(X), offset=offset, n_jobs=self.n_jobs)

    def predict(self, X: MatrixLike, *, offset: RowValues | None = None) -> Array:
        """Return each row's likeliest class.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        offset
            A number, one for each row, or a column's name. A model that was fitted with an
            offset needs it, unless that was a column which X has too.

        Returns
        -------
        numpy.ndarray
            One of `classes_` for each row.

        Examples
        --------
        >>> import monoboost as mb
        >>> classifier = mb.MonoBoostClassifier().fit([[1], [2]] * 20, ["bad", "good"] * 20)
        >>> classifier.predict([[1], [2]]).tolist()
        ['bad', 'good']
        """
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
        """Return the accuracy.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        y
            Their true classes.
        sample_weight
            Each row's weight in the score.
        offset
            As for `predict`.

        Returns
        -------
        float
            The weighted share of the rows whose likeliest class is the true one.

        Examples
        --------
        >>> import monoboost as mb
        >>> classifier = mb.MonoBoostClassifier().fit([[1], [2]] * 20, ["bad", "good"] * 20)
        >>> classifier.score([[1], [2]], ["good", "good"])
        0.5
        """
        refuse_unpaired(X, y, sample_weight)
        # Compare positions in classes_, since scikit-learn's accuracy refuses some labels, such as
        # intervals and integers as objects. A class that the model lacks is -1, and never right.
        column = class_labels(y, sample_weight, "y").column
        positions = {label_of(label): k for k, label in enumerate(self.classes_)}
        actual = column.mapped([positions.get(label_of(value), -1) for value in column.values])
        actual = np.nan_to_num(actual)  # a row of weight 0 may have no label
        likeliest = self.predict_proba(X, offset=offset).argmax(axis=1)
        return float(accuracy_score(actual, likeliest, sample_weight=sample_weight))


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
        """Fit the model to rank the rows of each query.

        Parameters
        ----------
        X
            A table, a 2-D array, a list of rows, or a SciPy sparse matrix. NaN is missing.
        y
            Each row's grade of relevance. Higher is better.
        sample_weight
            One non-negative weight for each row. Rows of weight 0 are dropped.
        group
            Each row's query id, in any order, or the name of the column that holds it.
        X_val
            Held-out rows for the history and for early stopping. They replace
            `validation_fraction`.
        y_val
            Their labels.
        sample_weight_val
            Their weights.
        group_val
            Their query ids.
        callback
            Called after each round with its number, from 0, and the validation metric or None. If
            it returns True, the fit stops and keeps the trees so far.
        init_model
            A Model or a fitted estimator to add trees to.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"match": [0, 1] * 20, "query": [row // 2 for row in range(40)]}
        >>> mb.MonoBoostRanker().fit(X, [0, 2] * 20, group="query").model_.feature_names
        ('match',)
        """
        self._group = group if isinstance(group, str) else None
        held = Validation(X_val, y_val, sample_weight_val, group=group_val)
        return self._fit(RawData(X, y, sample_weight, group=group), held, callback, init_model)

    def _loss_for(self, y: Any, loss: Loss | None) -> Loss:
        loss = loss or Ranking()
        if loss._task != "ranking":
            raise ValueError(f"MonoBoostRanker needs the ranking loss, not {loss.name!r}")
        return loss

    def predict(self, X: MatrixLike) -> Array:
        """Return the scores by which to rank.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.

        Returns
        -------
        numpy.ndarray
            One score for each row. Within a query, the higher comes first.

        Examples
        --------
        >>> import monoboost as mb
        >>> queries = [row // 2 for row in range(40)]
        >>> ranker = mb.MonoBoostRanker().fit([[0], [1]] * 20, [0, 2] * 20, group=queries)
        >>> ranker.predict([[0], [1]]).argmax().item()
        1
        """
        return self._predict(X)

    def score(
        self,
        X: MatrixLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        group: RowValues | None = None,
    ) -> float:
        """Return the mean NDCG of the queries, at the loss's `k`.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        y
            Their true grades of relevance.
        sample_weight
            Each row's weight in the score.
        group
            As for `fit`. It may be left out if `fit` got a column's name.

        Returns
        -------
        float
            1 if every query is in its best order.

        Examples
        --------
        >>> import monoboost as mb
        >>> queries = [row // 2 for row in range(40)]
        >>> ranker = mb.MonoBoostRanker().fit([[0], [1]] * 20, [0, 2] * 20, group=queries)
        >>> ranker.score([[0], [1]], [0, 2], group=[7, 7])
        1.0
        """
        check_is_fitted(self)
        refuse_unpaired(X, y, sample_weight)
        group = self._group if group is None else group
        rows, raw = scored(
            self.model_, RawData(self._features(X), label_vector(y), sample_weight, group=group)
        )
        loss = self.model_.loss
        metric = loss._scorer(rows.targets, ThreadPool(1))  # 1 - NDCG, so that lower is better
        return 1 - metric(loss, raw)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
