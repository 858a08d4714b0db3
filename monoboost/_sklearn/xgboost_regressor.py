"""A preset of the engine with XGBoost's exact method and defaults."""

import inspect
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from monoboost._checks import real_number, suggestion
from monoboost._data.arrays import numeric_array
from monoboost._data.feature import NUMBER
from monoboost._data.inputs import named_table
from monoboost._data.labels import refuse_rows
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
NAME_OF = {other: name for name, (_, others) in PARAMETERS.items() for other in (name, *others)}


def by_name(given: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters under their own names. Spellings of one must agree."""
    spelt: dict[str, str] = {}
    for spelling, value in given.items():
        first = spelt.setdefault(NAME_OF.get(spelling, spelling), spelling)
        if first != spelling and not np.array_equal(given[first], value):
            raise ValueError(
                f"{first}={given[first]!r} and {spelling}={value!r} are one parameter, and disagree"
            )
    return {name: given[spelling] for name, spelling in spelt.items()}


class XGBoostRegressor(RegressorMixin, ModelEstimator):
    """Exact greedy boosting on squared error, with XGBoost's defaults.

    Each parameter also takes its camelCase and XGBoost spellings, such as `learningRate` and
    `eta`. `learning_rate` must be in (0, 1]. A split needs more gain than `gamma`, and gain
    includes the factor 1/2. NaN and infinities are refused.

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
        for spelling in params.keys() - NAME_OF:
            raise TypeError(f"no parameter named {spelling!r}.{suggestion(spelling, NAME_OF)}")
        defaults = {name: default for name, (default, _) in PARAMETERS.items()}
        self.__dict__.update(defaults | by_name(params))

    # scikit-learn reads the parameters from here. Real defaults would hide which were given.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            *(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                for name, (default, _) in PARAMETERS.items()
            ),
        ]
    )

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(NAME_OF.get(name, name), value)

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, NAME_OF.get(name, name))

    def set_params(self, **params: Any) -> Self:
        """Set parameters, in any spelling."""
        super().set_params(**by_name(params))
        return self

    def fit(self, X: MatrixLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Fit to finite features and labels."""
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
        """Return one prediction for each row."""
        return self._predict(X)

    def score(self, X: MatrixLike, y: VectorLike, sample_weight: VectorLike | None = None) -> float:
        """Return R²."""
        refuse_unpaired(X, y, sample_weight)
        return float(super().score(X, y, sample_weight))

    def _features(self, X: Any, *, reset: bool = False) -> Any:
        X = super()._features(X, reset=reset)
        if (table := named_table(X)) is not None:
            for name in table.names:
                values = NUMBER.encode(table.column(name), f"column {name!r}")
                _refuse_non_finite(values, repr(name))
        elif not np.isfinite(matrix := numeric_array(X, "X")).all():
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
