"""Shapley values on the raw score."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from monoboost._checks import about, whole_number
from monoboost._core.binning.columns import Columns
from monoboost._core.explain.interventional_shap import against_reference
from monoboost._core.explain.shapley import Explainer
from monoboost._core.numeric.statistics import mean
from monoboost._data.features.schema import Schema
from monoboost._data.input.inputs import Input
from monoboost._extras import extra
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._threads import checked_n_jobs, thread_count
from monoboost._typing import Array, MatrixLike, RowValues

FEW_ROWS = 8  # explaining so few takes less time than counting the usable cores

# An Explainer is prepared once for each model, and lives as long as that does.
_explainers = WeakKeyDictionary[Model, Explainer]()


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of `explain`. A row's base value and Shapley values add up to its raw score.

    Attributes
    ----------
    values
        The Shapley values, of shape (rows, features), with a last axis for several outputs.
    base_values
        For each row, the mean score plus its own offset and log exposure.
    data
        The rows, as `Model.encode` gives them.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> explanation = mb.explain(model, X)
    >>> (explanation.base_values + explanation.values.sum(axis=1))[:4].round(1)
    array([1., 2., 3., 4.])
    """

    values: Array
    base_values: Array
    data: Array = field(repr=False)
    _schema: Schema = field(repr=False)

    @cached_property
    def feature_names(self) -> list[str]:
        """The name of each column of `values`.

        Returns
        -------
        list of str
            The user's column names, or x0, x1 and so on.
        """
        return self._schema.labels()

    def of_output(self, output: int | None) -> "Explanation":
        """Return the part for one class or quantile.

        Parameters
        ----------
        output
            Its position. None is for a model with a single raw score.

        Returns
        -------
        Explanation
            With values of shape (rows, features).

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, ["a", "b", "c", "c"] * 10, mb.Params(loss="softmax"))
        >>> explanation = mb.explain(model, X)
        >>> explanation.values.shape, explanation.of_output(0).values.shape
        ((40, 2, 3), (40, 2))
        """
        has_output_axis = self.values.ndim == 3
        if not has_output_axis and output in (None, 0):
            return self
        n_outputs = self.values.shape[2] if has_output_axis else 1
        if output is None and n_outputs > 1:
            raise ValueError(f"the model has {n_outputs} outputs; choose one with output=")
        k = whole_number("output", output or 0, 0, n_outputs - 1)
        return Explanation(self.values[..., k], self.base_values[:, k], self.data, self._schema)

    def to_shap(self) -> Any:
        """Return the same values in the form that the `shap` package's plots take.

        Returns
        -------
        shap.Explanation
            Its `display_data` has labels and dates in place of their encoded values.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [1, 2, 3, 4] * 10)
        >>> mb.explain(model, X).to_shap().feature_names
        ['income', 'debt']
        """
        display_data = self.data.astype(object)
        for j, (feature, _) in self._schema.encoded.items():
            distinct, position_of_row = np.unique(self.data[:, j], return_inverse=True)
            texts = np.array([feature.shown(value) for value in distinct.tolist()], object)
            display_data[:, j] = texts[position_of_row]
        return extra("shap", "to_shap").Explanation(
            self.values,
            self.base_values,
            self.data,
            display_data=display_data,
            feature_names=self.feature_names,
        )


def explain(
    model: ModelLike,
    X: MatrixLike,
    reference: MatrixLike | None = None,
    *,
    offset: RowValues | None = None,
    exposure: RowValues | None = None,
    n_jobs: int | None = None,
) -> Explanation:
    """Return each row's exact Shapley values, one for each of the model's columns.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    X
        The rows, in any form that `predict` takes.
    reference
        The population to compare with, all of which is used. With None, a feature that is left out
        follows the trees' cover.
    offset
        As for `predict`, but 0 if there is none. It only moves the base values.
    exposure
        Likewise, or 1.
    n_jobs
        The most threads. None or -1 is every usable core.

    Returns
    -------
    Explanation
        Its base values and values add up to the raw scores.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> mb.explain(model, X).values.shape
    (40, 2)
    """
    model = as_model(model)
    inputs = Input(X)
    n_jobs = checked_n_jobs(n_jobs)
    explainer = _explainers.get(model)
    if explainer is None:
        explainer = _explainers.setdefault(model, Explainer(model._forest))
    columns = model._state.columns(inputs)
    terms = model._response.terms_if_any(inputs, offset, exposure)
    if reference is None:
        threads = 1 if inputs.n_rows <= FEW_ROWS else thread_count(n_jobs)
        values = explainer.by_cover(columns, threads)
        mean_score = explainer.means
    else:
        threads = thread_count(n_jobs)
        reference_columns = _reference_columns(model, reference)
        by_output = np.atleast_2d(model._forest.raw_scores(reference_columns, threads).T)
        means = [mean(scores.copy(), None) for scores in by_output]  # it needs contiguous scores
        mean_score = np.reshape(means, explainer.means.shape)
        values = against_reference(explainer, columns, reference_columns, threads)
    # A row's offset and exposure belong to no feature, so they go into its base value.
    mean_scores = np.full((inputs.n_rows, *mean_score.shape), mean_score)
    base_values = model._response.finish(mean_scores, True, *terms)
    return Explanation(values, base_values, columns.by_feature().T, model._state.schema)


def _reference_columns(model: Model, reference: Any) -> Columns:
    with about("reference"):
        columns = model._state.columns(Input(reference))
    if columns.n_rows == 0:
        raise ValueError("the reference has no rows")
    return columns
