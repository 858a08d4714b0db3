"""Training and prediction on dask.distributed. They need the `dask` extra."""

import time
from contextlib import closing
from typing import Any

import numpy as np

try:
    import dask
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError('monoboost.dask needs Dask: pip install "dask[distributed]"') from error

from monoboost._data.raw_data import RawData
from monoboost._distributed.dask.cluster import Cluster
from monoboost._distributed.dask.partitions import is_array, lined_up, whole_rows
from monoboost._distributed.training import fit
from monoboost._losses.protocol import Loss
from monoboost._model.model import Model, as_model
from monoboost._params import Params
from monoboost._training.progress import Progress
from monoboost._training.setup.fit_spec import checked_params, chosen_loss
from monoboost._training.setup.holdout import Validation

__all__ = ["predict", "train"]


def train(
    client: Any,
    X: Any,
    y: Any,
    params: Params | None = None,
    *,
    weight: Any = None,
    validation: Validation | None = None,
    progress: bool | None = None,
    offset: Any = None,
    exposure: Any = None,
    group: Any = None,
) -> Model:
    """Return the very model that `monoboost.train` gives on all the rows, in their order.

    Parameters
    ----------
    client
        A `distributed.Client`.
    X
        A Dask array or DataFrame.
    y
        The labels, partitioned as X is. So is any other vector.
    params
        The parameters. `n_jobs` is the threads on each worker.
    weight
        As for `monoboost.train`, like the arguments that follow.
    validation
        A `Validation` of Dask collections.
    progress
        Whether to show a bar.
    offset
        A number, a vector or a column's name.
    exposure
        Likewise.
    group
        Refused, as ranking is.

    Returns
    -------
    Model
        The trained model.

    Examples
    --------
    >>> import monoboost as mb
    >>> import dask.array as da
    >>> import monoboost.dask
    >>> from distributed import Client
    >>> X = da.random.default_rng(0).random((100, 2), chunks=(50, 2))
    >>> with Client(processes=False, dashboard_address=None) as client:
    ...     model = mb.dask.train(client, X, X[:, 0], mb.Params(n_estimators=5))
    >>> len(model.trees)
    5
    """
    started = time.monotonic()
    params = checked_params(params)
    loss = chosen_loss(params)
    _refuse_what_needs_one_machine(params, loss, group)
    if not isinstance(validation, Validation | None):
        raise TypeError(f"validation must be a Validation(X, y), not a {type(validation).__name__}")
    with (
        closing(Cluster(client)) as cluster,
        closing(Progress(params.n_estimators, "round", progress, started)) as bar,
    ):
        raw_data = RawData(X, y, weight, offset, exposure)
        return fit(cluster, raw_data, validation, params, loss, bar.reach)


def _refuse_what_needs_one_machine(params: Params, loss: Loss, group: Any) -> None:
    refused = {
        "tree_method='exact'": params.tree_method == "exact",
        "ranking, or its group": loss._task == "ranking" or group is not None,
        f"the custom loss {loss.name!r}": loss._is_custom,
    }
    for what, asked in refused.items():
        if asked:
            raise ValueError(f"monoboost.dask does not take {what}; use monoboost.train")


def predict(
    model: Any, X: Any, *, raw: bool = False, offset: Any = None, exposure: Any = None
) -> Any:
    """Return lazy predictions: an array for an array, and a Series or a DataFrame for a DataFrame.

    The arguments are those of `Model.predict`. A vector must be partitioned as X is.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    X
        A Dask array or DataFrame.
    raw
        Return the raw scores.
    offset
        A number, a vector or a column's name.
    exposure
        Likewise.

    Returns
    -------
    Dask collection
        Partitioned as X is.

    Examples
    --------
    >>> import monoboost as mb
    >>> import dask.array as da
    >>> import monoboost.dask
    >>> model = mb.train([[1], [2]] * 20, [5, 7] * 20)
    >>> mb.dask.predict(model, da.ones((2, 1))).compute().round(1)
    array([5., 5.])
    """
    model = as_model(model)
    X = whole_rows(X, "X")
    offset = lined_up(offset, X, "offset")
    exposure = lined_up(exposure, X, "exposure")
    shared = dask.delayed(model, traverse=False)  # one copy in the graph, not one for each task
    lazy_predictions = _lazy_array if is_array(X) else _lazy_frame
    return lazy_predictions(X, _row_shape(model, raw), shared, raw, offset, exposure)


def _row_shape(model: Model, raw: bool) -> tuple[int, ...]:
    if model.classes and not raw:
        return (len(model.classes),)
    return np.shape(model.base_score)


def _lazy_frame(X: Any, row_shape: tuple[int, ...], *args: Any) -> Any:
    import pandas as pd

    if row_shape:
        meta = pd.DataFrame(np.empty((0, *row_shape)))
    else:
        meta = pd.Series(name="prediction", dtype=np.float64)
    meta = meta.set_axis(X._meta.index[:0])
    return X.map_partitions(_predict_frame, *args, meta=meta, align_dataframes=False)


def _lazy_array(
    X: Any, row_shape: tuple[int, ...], model: Any, raw: bool, offset: Any, exposure: Any
) -> Any:
    from dask import array

    def by_block(given: Any) -> Any:
        if hasattr(given, "to_delayed"):
            return np.ravel(given.to_delayed())
        return [given] * X.numblocks[0]

    blocks = []
    for n_rows, rows, *terms in zip(
        X.chunks[0], by_block(X), by_block(offset), by_block(exposure), strict=True
    ):
        block = dask.delayed(_predict)(rows, model, raw, *terms)
        blocks.append(array.from_delayed(block, (n_rows, *row_shape), np.float64))
    return array.concatenate(blocks, allow_unknown_chunksizes=True)


def _predict(X: Any, model: Model, raw: bool, offset: Any, exposure: Any) -> Any:
    return model.predict(X, raw=raw, offset=offset, exposure=exposure, n_jobs=1)


def _predict_frame(X: Any, *args: Any) -> Any:
    import pandas as pd

    found = _predict(X, *args)
    if found.ndim == 2:
        return pd.DataFrame(found, X.index)
    return pd.Series(found, X.index, name="prediction")
