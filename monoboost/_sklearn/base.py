"""What every estimator shares: scikit-learn's rules for input, around one Model."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from monoboost._data.input.arrays import numeric_array
from monoboost._data.input.indexes import refuse_other_order
from monoboost._data.input.records import Records, is_records
from monoboost._data.input.rows import has_names
from monoboost._data.input.tables import is_table
from monoboost._model.model import Model
from monoboost._params import Params
from monoboost._training.train import train
from monoboost._typing import Array


class ModelEstimator(BaseEstimator):
    """An estimator that keeps a `Model` in `model_`."""

    model_: Model
    n_features_in_: int
    n_jobs: int | None
    _takes_sparse = True

    def _train(self, X: Any, y: Any, fields: dict[str, Any], **options: Any) -> None:
        """Fit `model_` to input that has passed `_features`, with these fields of `Params`."""
        seed = fields["random_state"]
        if seed is None or isinstance(seed, np.random.RandomState):
            fields["random_state"] = check_random_state(seed).randint(2**31 - 1)
        self._refuse_other_columns(options.get("init_model"))
        params = Params(**fields)
        self.model_ = train(X, y, params, progress=False, **options)

    def _refuse_other_columns(self, init_model: Model | None) -> None:
        """Raise ValueError unless X has all of init_model's columns, in their order."""
        known = getattr(init_model, "feature_names", None) or ()
        given = getattr(self, "feature_names_in_", known)
        shared = tuple(name for name in given if name in known)
        if shared != known:
            raise ValueError(f"X must have the columns of init_model, in the same order: {known}")

    def _features(self, X: Any, *, reset: bool = False) -> Any:
        """Check X as scikit-learn does. Arrays of numbers and tables are not copied.

        `reset` is for `fit`. It records X's columns, where later calls compare with those.
        """
        if reset:
            self.__dict__.pop("model_", None)  # it would not match what is recorded of the new X
        elif (
            type(X) is np.ndarray
            and X.shape[1:] == (self.n_features_in_,)
            and X.dtype.kind in "fiub"  # floats, integers or booleans
            and not hasattr(self, "feature_names_in_")
        ):
            return X  # scikit-learn's checks would take far longer than predicting a row
        if is_records(X):
            if reset:  # scikit-learn does not know these forms. Later, the model matches the names
                self.feature_names_in_ = np.array(Records(X).names, object)
                self.n_features_in_ = len(self.feature_names_in_)
            return X
        if is_table(X) or self._has_categories():
            # scikit-learn would make numbers of the labels, or fail to.
            return validate_data(self, X, reset=reset, skip_check_array=True)
        is_named_rows = isinstance(X, list | tuple) and len(X) > 0 and has_names(X[0])
        if is_named_rows and not reset and self.model_.feature_names:
            return X  # scikit-learn would take them by position
        return validate_data(
            self,
            _unmasked(X, "X"),
            reset=reset,
            accept_sparse=["csc", "csr"] if self._takes_sparse else False,
            ensure_all_finite=False,
        )

    def _has_categories(self) -> bool:
        """Tell whether X may hold labels, or other values that are no plain numbers."""
        if hasattr(self, "model_"):
            return not self.model_._plain
        return bool(getattr(self, "categories", None))

    def _predict(self, X: Any, **options: Any) -> Array:
        if not self.__sklearn_is_fitted__():  # a quick test first, for the sake of single rows
            check_is_fitted(self)
        return self.model_.predict(self._features(X), n_jobs=self.n_jobs, **options)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the total gain.

        Returns
        -------
        numpy.ndarray
            One share for each column of X. An offset, exposure or group column has 0.
        """
        check_is_fitted(self)
        gains = self.model_.feature_importance("gain")
        if len(gains) < self.n_features_in_:  # some of X's columns are no features
            by_name = dict(zip(self.model_.feature_names or (), gains, strict=True))
            gains = np.array([by_name.get(name, 0.0) for name in self.feature_names_in_])
        return gains / gains.sum() if gains.any() else gains

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._takes_sparse
        return tags


def refuse_unpaired(X: Any, y: Any, sample_weight: Any) -> None:
    """Raise ValueError for vectors in another order than X, before they lose their indexes."""
    refuse_other_order(X, y, "y")
    refuse_other_order(X, sample_weight, "sample_weight")


def label_vector(y: Any) -> Array:
    """Return y in one dimension, with scikit-learn's warning for a column."""
    return np.asarray(column_or_1d(_unmasked(y, "y"), warn=True))


def _unmasked(data: Any, name: str) -> Any:
    """Turn masked entries into NaN, since scikit-learn would read what lies under the mask."""
    return numeric_array(data, name) if isinstance(data, np.ma.MaskedArray) else data
