"""How the prediction moves with one feature, on the model's exact steps."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from monoboost._analysis.explain.bands import Bands
from monoboost._core.binning.columns import Columns
from monoboost._data.input.inputs import Input
from monoboost._data.target_reader import checked_weights
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._threads import thread_count
from monoboost._typing import Array, MatrixLike, VectorLike


class Curve:
    """One feature's partial dependence. With several outputs, each array has a last axis for them.

    Attributes
    ----------
    feature
        The feature's name.
    edges
        The thresholds between the steps. A step includes its upper one. Empty for levels.
    grid
        A number or time within each step, or each level.
    mean
        The mean prediction of the rows, with the feature set to each of those.
    special
        The same for each special code. They are outside the order.
    missing
        The same with the feature missing.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> mb.curve(model, "income", X).edges
    array([30., 50., 70.])
    """

    def __init__(
        self,
        model: Model,
        position: int,
        columns: Columns,
        weight: Array | None,
        offset: Array | None = None,
        raw: bool = False,
    ) -> None:
        schema = model._state.schema
        feature = schema.features[position]
        bands = Bands(feature, model._state.trees.thresholds(position))
        self._model = model
        self._position = position
        self._raw = raw
        self._data = columns.by_feature()
        self._offset = offset
        self._bands = bands

        n_steps = bands.n_ordinary
        self.feature = schema.labels()[position]
        self.edges = bands.edges
        self.grid = [feature.decode_value(value) for value in bands.values[:n_steps].tolist()]

        by_band = self._predictions_at(bands.values, slice(None))
        means = np.array([np.average(rows, axis=0, weights=weight) for rows in by_band])
        self.mean = means[:n_steps]
        self.special = dict(zip(feature.special, means[n_steps:-1], strict=True))
        self.missing = means[-1]

    @cached_property
    def individual(self) -> Array:
        """Each row's own curve: its individual conditional expectation.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, steps), with a last axis for several outputs.
        """
        return self._of_rows(slice(None))

    def _of_rows(self, rows: slice) -> Array:
        """Return the individual curves of some rows."""
        steps = self._bands.values[: self._bands.n_ordinary]
        return np.stack(list(self._predictions_at(steps, rows)), axis=1)

    def _predictions_at(self, values: Array, rows: slice) -> Iterator[Array]:
        """Yield the rows' predictions with the feature set to each value in turn."""
        data = self._data[:, rows].copy()
        response = self._model._response
        threads = thread_count(None)
        columns = Columns([data.T])  # a view, which sees each change to `data`
        offset = None if self._offset is None else self._offset[rows]
        for value in values:
            data[self._position] = value
            scores = self._model._forest.raw_scores(columns, threads)
            if self._raw:
                yield response.finish(scores, True, offset, None)
            else:
                yield response.monotone_form(scores, offset, None)

    def __repr__(self) -> str:
        n_rows = self._data.shape[1]
        return f"<Curve of {self.feature!r}: {len(self.grid)} steps over {n_rows} rows>"


def curve(
    model: ModelLike,
    feature: Any,
    X: MatrixLike,
    *,
    weight: VectorLike | None = None,
    raw: bool = False,
) -> Curve:
    """Return a feature's partial dependence over the rows of X, and each row's own curve.

    It is per unit of exposure, and for ordered classes it is of each P(y >= k).

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    feature
        A name or a position.
    X
        The rows. A single one gives its own curve.
    weight
        Each row's weight in the mean.
    raw
        Use the raw score.

    Returns
    -------
    Curve
        The mean prediction at each of the model's steps along the feature.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> mean = mb.curve(model, "income", X).mean
    >>> bool((mean[1:] >= mean[:-1]).all())
    True
    """
    model = as_model(model)
    inputs = Input(X)
    schema = model._state.schema
    offset = model._response.terms_if_any(inputs, None, None)[0]
    weight = checked_weights(weight, inputs)
    position = schema.position(feature)
    columns = model._state.columns(inputs)
    return Curve(model, position, columns, weight, offset, raw)
