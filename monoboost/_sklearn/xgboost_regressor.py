"""A preset of the engine with XGBoost's exact method and defaults."""

import inspect
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from monoboost._checks import real_number, suggestion
from monoboost._data.features.feature import NUMBER
from monoboost._data.input.arrays import numeric_array
from monoboost._data.input.inputs import named_table
from monoboost._data.input.vectors import refuse_rows
from monoboost._sklearn.base import ModelEstimator, label_vector, refuse_unpaired
from monoboost._sklearn.thresholds import with_xgboosts_thresholds
from monoboost._typing import Array, MatrixLike, VectorLike

# Each parameter's default, and its other spellings.
PARAMETERS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "n_estimators": (100, ("nEstimators", "num_boost_round", "num_round")),
    "learning_rate": (0.3, ("learningRate", "eta")),
    "max_depth": (6, ("maxDepth",)),
    "reg_lambda": (1.0, ("lambda", "lambda_", "regLambda")),
    "gamma": (0.0, ("min_split_loss", "minSplitLoss")),
    "min_child_weight": (1.0, ("minChildWeight",)),
    "subsample": (1.0, ()),
    "colsample_bytree": (1.0, ("colsampleByTree", "colsampleBytree", "colsample_by_tree")),
    "base_score": (0.5, ("baseScore",)),
    "random_state": (0, ("randomState", "seed")),
    "monotone_constraints": (None, ("monotoneConstraints", "monotone")),
    "n_jobs": (None, ("nJobs", "nthread")),
}
NAME_OF = {  # from every spelling to the parameter's own name
    spelling: name for name, (_, others) in PARAMETERS.items() for spelling in (name, *others)
}
DEFAULTS = {name: default for name, (default, _) in PARAMETERS.items()}


def by_name(given: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters under their own names. Spellings of one must agree."""
    first_spellings: dict[str, str] = {}
    for spelling, value in given.items():
        name = NAME_OF.get(spelling, spelling)
        first = first_spellings.setdefault(name, spelling)
        if first != spelling and not np.array_equal(given[first], value):
            raise ValueError(
                f"{first}={given[first]!r} and {spelling}={value!r} are one parameter, and disagree"
            )
    return {name: given[spelling] for name, spelling in first_spellings.items()}


def _init_signature() -> inspect.Signature:
    """Return the signature of a constructor with a keyword for each parameter."""
    arguments = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    for name, default in DEFAULTS.items():
        arguments.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
    return inspect.Signature(arguments)


class XGBoostRegressor(RegressorMixin, ModelEstimator):
    """Exact greedy boosting on squared error, with XGBoost's defaults.

    Each parameter also takes its camelCase and XGBoost spellings, such as `learningRate` and
    `eta`. `learning_rate` must be in (0, 1]. A split needs more gain than `gamma`, and gain
    includes the factor 1/2. NaN and infinities are refused.

    Parameters
    ----------
    n_estimators
        The number of boosting rounds.
    learning_rate
        The factor on each tree's leaf values.
    max_depth
        The most levels of splits in a tree.
    reg_lambda
        The L2 penalty on leaf values.
    gamma
        The gain that a split must exceed.
    min_child_weight
        The least sum of hessians in a child.
    subsample
        The share of the rows that each tree is grown on.
    colsample_bytree
        The share of the features that each tree may use.
    base_score
        The prediction before any tree.
    random_state
        The seed of the sampling.
    monotone_constraints
        Directions, in any form that `Params` takes as `monotone`.
    n_jobs
        The most threads.

    Attributes
    ----------
    model_
        The fitted `Model`.

    Examples
    --------
    >>> import monoboost as mb
    >>> regressor = mb.XGBoostRegressor(eta=0.5).fit([[1], [2]] * 20, [5, 7] * 20)
    >>> regressor.predict([[1], [2]]).round(1)
    array([5., 7.])
    """

    __module__ = "monoboost.sklearn"  # the public path, for pickles
    _takes_sparse = False  # XGBoost reads an absent entry as missing, and monoboost as zero

    def __init__(self, **params: Any) -> None:
        for spelling in params:
            if spelling not in NAME_OF:
                raise TypeError(f"no parameter named {spelling!r}.{suggestion(spelling, NAME_OF)}")
        self.__dict__.update(DEFAULTS | by_name(params))

    # scikit-learn reads the parameters from here. Real defaults would hide which were given.
    __init__.__signature__ = _init_signature()  # type: ignore[attr-defined]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(NAME_OF.get(name, name), value)

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, NAME_OF.get(name, name))

    def set_params(self, **params: Any) -> Self:
        """Set parameters, in any spelling.

        Parameters
        ----------
        params
            The new values, by name.

        Returns
        -------
        self
            The estimator.

        Examples
        --------
        >>> import monoboost as mb
        >>> mb.XGBoostRegressor().set_params(eta=0.1).learning_rate
        0.1
        """
        super().set_params(**by_name(params))
        return self

    def fit(self, X: MatrixLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X
            A table, a 2-D array or a list of rows, of finite numbers.
        y
            One finite label for each row.
        sample_weight
            One non-negative weight for each row. Rows of weight 0 are dropped.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import monoboost as mb
        >>> regressor = mb.XGBoostRegressor().fit([[1], [2]] * 20, [5, 7] * 20)
        >>> len(regressor.model_.trees)
        100
        """
        fields = {name: getattr(self, name) for name in PARAMETERS}
        fields |= {"tree_method": "exact", "refit": 0}
        real_number("learning_rate", fields["learning_rate"], "(0, 1]")
        fields["min_split_gain"] = real_number("gamma", fields.pop("gamma"), "[0, inf)")
        fields["monotone"] = fields.pop("monotone_constraints")
        refuse_unpaired(X, y, sample_weight)
        X = self._features(X, reset=True)
        self._train(X, label_vector(y), fields, weight=sample_weight)
        self.model_ = with_xgboosts_thresholds(self.model_, X)
        return self

    def predict(self, X: MatrixLike) -> Array:
        """Predict each row's label.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.

        Returns
        -------
        numpy.ndarray
            One prediction for each row.

        Examples
        --------
        >>> import monoboost as mb
        >>> regressor = mb.XGBoostRegressor().fit([[1], [2]] * 20, [5, 7] * 20)
        >>> regressor.predict([[1], [2]]).round(1)
        array([5., 7.])
        """
        return self._predict(X)

    def score(self, X: MatrixLike, y: VectorLike, sample_weight: VectorLike | None = None) -> float:
        """Return R², the coefficient of determination.

        Parameters
        ----------
        X
            The rows, with the same columns as in `fit`.
        y
            Their true labels.
        sample_weight
            Each row's weight in the score.

        Returns
        -------
        float
            1 for exact predictions, and 0 for ones no better than the mean of y.

        Examples
        --------
        >>> import monoboost as mb
        >>> regressor = mb.XGBoostRegressor().fit([[1], [2]] * 20, [5, 7] * 20)
        >>> round(regressor.score([[1], [2]], [5, 7]), 2)
        1.0
        """
        refuse_unpaired(X, y, sample_weight)
        return float(super().score(X, y, sample_weight))

    def _features(self, X: Any, *, reset: bool = False) -> Any:
        X = super()._features(X, reset=reset)
        table = named_table(X)
        if table is not None:
            for name in table.names:
                values = NUMBER.encode(table.column(name), f"column {name!r}")
                _refuse_non_finite(values, repr(name))
            return X
        matrix = numeric_array(X, "X")
        if not np.isfinite(matrix).all():
            for position, column in enumerate(matrix.T):
                _refuse_non_finite(column, str(position))
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags


def _refuse_non_finite(values: Array, column: str) -> None:
    rule = "XGBoostRegressor needs finite values; MonoBoostRegressor takes NaN and infinity"
    refuse_rows(~np.isfinite(values), values, None, f"column {column} of X", rule)
