"""Dask collections as lists of partitions that line up."""

from collections.abc import Callable
from typing import Any

import dask
import distributed
import numpy as np
from dask.base import tokenize

from monoboost._checks import about
from monoboost._data.raw_data import RawData
from monoboost._distributed.dask.cluster import Cluster

FINGERPRINT_ROWS = 256


def is_array(collection: Any) -> bool:
    """Tell a Dask array from a DataFrame or a Series."""
    return hasattr(collection, "chunks")


def whole_rows(X: Any, name: str) -> Any:
    """Return a collection whose partitions hold whole rows."""
    if not hasattr(X, "to_delayed"):
        raise TypeError(f"{name} must be a Dask array or DataFrame, not a {type(X).__name__}")
    if is_array(X) and X.ndim == 2 and X.numblocks[1] > 1:
        return X.rechunk({1: -1})
    return X


def lined_up(vector: Any, X: Any, name: str) -> Any:
    """Return a collection that is partitioned as X is. None, a number or a name stays as it is."""
    if name != "y" and (vector is None or isinstance(vector, str | float | int)):
        return vector
    vector = whole_rows(vector, name)
    # The length of an array may be unknown, and is then NaN.
    if is_array(X) and is_array(vector) and vector.ndim and vector.shape[0] == X.shape[0]:
        return vector.rechunk({0: X.chunks[0]})
    if vector.npartitions != X.npartitions:
        raise ValueError(
            f"{name} has {vector.npartitions} partitions and X has {X.npartitions}. They must hold "
            "the same rows: take both from one collection."
        )
    return vector


def _delayed(collection: Any) -> list[Any]:
    # Optimised apart, a table and its column could be cut into different partitions.
    parts = collection.to_delayed(optimize_graph=False)
    return list(parts.ravel() if hasattr(parts, "ravel") else parts)


def in_one_piece(raw_data: RawData) -> dict[str, Any]:
    """Return the fields of a small table, with each collection delayed as a single partition."""

    def joined(vector: Any) -> Any:
        if is_array(vector):
            return dask.delayed(np.concatenate)(_delayed(whole_rows(vector, "X")))
        if hasattr(vector, "to_delayed"):
            return _delayed(vector.repartition(npartitions=1))[0]
        return vector

    return {name: joined(vector) for name, vector in vars(raw_data).items()}


def fingerprint_of(X: Any) -> str:
    """Return a hash of some of a partition's rows, to tell if they later come in another order."""
    rows = slice(None, None, X.shape[0] // FINGERPRINT_ROWS or 1)
    if not hasattr(X, "iloc"):
        return str(tokenize(X.shape, X[rows].copy()))
    # Under some releases of Dask and pandas, equal tables do not have equal tokens. Arrays do.
    sample = X.iloc[rows]
    is_number = np.array([_is_plain_number(dtype) for dtype in X.dtypes], bool)
    numbers = sample.loc[:, is_number].to_numpy(np.float64)
    others = repr(sample.loc[:, ~is_number].to_numpy(object).tolist())
    return str(tokenize(X.shape, np.ascontiguousarray(numbers), others))


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


class Partitions:
    """Some labelled rows on a cluster. Each pass over X computes it again, unless it is persisted.

    Attributes
    ----------
    fingerprints
        The hash of each partition that has rows to use, once it has been read.
    """

    def __init__(self, cluster: Cluster, raw_data: RawData, name: str) -> None:
        X = whole_rows(raw_data.X, "X")
        self._name = name
        vectors = {
            key: lined_up(vector, X, key) for key, vector in vars(raw_data).items() if key != "X"
        }
        self._X = _delayed(X)
        self._vectors = {
            key: _delayed(vector) if hasattr(vector, "to_delayed") else [vector] * len(self._X)
            for key, vector in vectors.items()
        }
        self.fingerprints = dict[int, str]()
        # A persisted partition is read where it lies, so that Dask never moves it.
        persisted = distributed.futures_of(X)
        stored = cluster.client.who_has(persisted) if persisted else {}
        self._holders = [list(stored.get(partition.key, ()))[:1] for partition in self._X]
        cluster.needed.update(*self._holders)

    def __len__(self) -> int:
        return len(self._X)

    def first_pass(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """Return `function(raw_data, *args)` of each partition, delayed."""
        tasks = []
        for part in range(len(self)):
            vectors = {key: vector[part] for key, vector in self._vectors.items()}
            # In this pass, the caller says whether the rows are for validation.
            tasks.append(self._task(part, "", _first, function, vectors, *args))
        return tasks

    def later_pass(self, part: int, function: Callable[..., Any], *args: Any) -> Any:
        """Return `function(X, *args)` of one partition, delayed."""
        return self._task(part, self._name, _later, function, self.fingerprints[part], *args)

    def _task(self, part: int, name: str, runner: Callable[..., Any], *args: Any) -> Any:
        placement = {"workers": self._holders[part]} if self._holders[part] else {}
        with dask.annotate(**placement):
            return dask.delayed(runner)(f"{name}partition {part}", self._X[part], *args)


def _first(
    where: str, X: Any, function: Callable[..., Any], vectors: dict[str, Any], *args: Any
) -> Any:
    with about(where):
        return function(RawData(X, **vectors), *args)


def _later(where: str, X: Any, function: Callable[..., Any], fingerprint: str, *args: Any) -> Any:
    with about(where):
        if fingerprint_of(X) != fingerprint:
            raise ValueError(
                "X gave other rows, or another order, when it was computed again. A shuffle or a "
                "merge can do that: persist the data, or write it to files first."
            )
        return function(X, *args)
