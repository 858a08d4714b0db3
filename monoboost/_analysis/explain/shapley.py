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
from monoboost._data.inputs import Input
from monoboost._data.schema import Schema
from monoboost._extras import extra
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._threads import checked_n_jobs, thread_count
from monoboost._typing import Array, MatrixLike, RowValues

FEW_ROWS = 8  # are done before threads could be counted

_explainers = WeakKeyDictionary[Model, Explainer]()


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each row's raw score is its base value plus its values.

    Attributes
    ----------
    values
        Rows by features; with several outputs, by those too.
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
        """The user's column names, or x0, x1 and so on."""
        return self._schema.labels()

    def of_output(self, output: int | None) -> "Explanation":
        """Return the part for one class or quantile. None is for a model with a single score."""
        if self.values.ndim == 2 and output in (None, 0):
            return self
        count = 1 if self.values.ndim == 2 else self.values.shape[2]
        if output is None and count > 1:
            raise ValueError(f"the model has {count} outputs; choose one with output=")
        k = whole_number("output", output or 0, 0, count - 1)
        return Explanation(self.values[..., k], self.base_values[:, k], self.data, self._schema)

    def to_shap(self) -> Any:
        """Return a `shap.Explanation`, for shap's own plots."""
        shown = self.data.astype(object)
        for j, (feature, _) in self._schema.encoded.items():
            codes, places = np.unique(self.data[:, j], return_inverse=True)
            shown[:, j] = np.array([feature.shown(code) for code in codes.tolist()], object)[places]
        given = {"display_data": shown, "feature_names": self.feature_names}
        return extra("shap", "to_shap").Explanation(
            self.values, self.base_values, self.data, **given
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
    explainer = _explainers.get(model) or _explainers.setdefault(model, Explainer(model._forest))
    columns = model._state.columns(inputs)
    terms = model._response.terms_if_any(inputs, offset, exposure)
    threads = 1 if reference is None and inputs.n_rows <= FEW_ROWS else thread_count(n_jobs)
    if reference is None:
        values = explainer.by_cover(columns, threads)
        centre = explainer.means
    else:
        others = _reference_columns(model, reference)
        scores = np.atleast_2d(model._forest.raw_scores(others, threads).T)
        centre = np.reshape([mean(column.copy(), None) for column in scores], explainer.means.shape)
        values = against_reference(explainer, columns, others, threads)
    base_values = model._response.finish(
        np.full((inputs.n_rows, *centre.shape), centre), True, *terms
    )
    return Explanation(values, base_values, columns.by_feature().T, model._state.schema)


def _reference_columns(model: Model, reference: Any) -> Columns:
    with about("reference"):
        columns = model._state.columns(Input(reference))
    if columns.n_rows == 0:
        raise ValueError("the reference has no rows")
    return columns
