"""How the prediction moves with one feature, on the model's exact steps."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from monoboost._analysis.explain.bands import Bands
from monoboost._core.binning.columns import Columns
from monoboost._data.inputs import Input
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.row_checks import checked_weights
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
        j: int,
        columns: Columns,
        weight: Array | None,
        offset: Array | None = None,
        raw: bool = False,
    ) -> None:
        schema = model._state.schema
        trees = model._state.trees
        self._model = model
        self._position = j
        self._raw = raw
        self._data = columns.by_feature()
        self._offset = offset
        self._bands = bands = Bands(schema.features[j], trees.thresholds(j))
        self.feature = schema.labels()[j]
        self.edges = bands.edges
        count = bands.n_ordinary
        self.grid = [bands.feature.decode_value(value) for value in bands.values[:count].tolist()]
        means = np.array(
            [np.average(step, 0, weight) for step in self._sweep(bands.values, slice(None))]
        )
        self.mean = means[:count]
        self.missing = means[-1]
        self.special = dict(zip(bands.feature.special, means[count:-1], strict=True))

    @cached_property
    def individual(self) -> Array:
        """Each row's own curve, of shape (rows, steps)."""
        return self._of_rows(slice(None))

    def _of_rows(self, rows: slice) -> Array:
        return np.stack(list(self._sweep(self._bands.values[: self._bands.n_ordinary], rows)), 1)

    def _sweep(self, values: Array, rows: slice) -> Iterator[Array]:
        """Yield the rows' predictions with the feature at each value."""
        data = self._data[:, rows].copy()
        response = self._model._response
        threads = thread_count(None)
        columns = Columns([data.T])
        offset = None if self._offset is None else self._offset[rows]
        for data[self._position] in values:
            scores = self._model._forest.raw_scores(columns, threads)
            yield (
                response.finish(scores, True, offset, None)
                if self._raw
                else response.monotone_form(scores, offset, None)
            )

    def __repr__(self) -> str:
        return (
            f"<Curve of {self.feature!r}: {len(self.grid)} steps over {self._data.shape[1]} rows>"
        )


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
