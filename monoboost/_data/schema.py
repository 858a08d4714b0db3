"""Which features a model has, and how later data is matched to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monoboost._by_feature import by_position, checked_dict
from monoboost._checks import suggestion
from monoboost._core.codebook import Scale
from monoboost._core.columns import Columns
from monoboost._data.arrays import Array, any_array
from monoboost._data.column import Column
from monoboost._data.feature import Feature
from monoboost._data.inputs import Input

NO_EDGES = np.empty(0)


def describe(feature: int, names: tuple[str, ...] | None) -> str:
    """Return a feature as messages call it."""
    return f"column {feature if names is None else repr(names[feature])}"


@dataclass(frozen=True)
class Schema:
    """The features of a model, and their names if they came in a table."""

    features: tuple[Feature, ...]
    names: tuple[str, ...] | None

    @property
    def n_features(self) -> int:
        """The number of features."""
        return len(self.features)

    @cached_property
    def encoded(self) -> dict[int, tuple[Feature, str]]:
        """The features whose values are not plain numbers, each with its description."""
        features = enumerate(self.features)
        return {j: (own, self.describe(j)) for j, own in features if own.kind != "number"}

    @cached_property
    def _inexact_in_float32(self) -> list[tuple[int, float]]:
        with np.errstate(over="ignore"):
            codes = [(j, code) for j, own in enumerate(self.features) for code in own.special]
            return [(j, code) for j, code in codes if float(np.float32(code)) != code]

    def labels(self) -> list[str]:
        """Return what to call each feature in a table or a picture."""
        return list(self.names or (f"x{j}" for j in range(self.n_features)))

    def position(self, feature: Any, field: str = "feature") -> int:
        """Return the position of a feature that is given by name or position."""
        given = checked_dict(field, {feature: None}, lambda *_: None)
        [position] = by_position(field, given, self.n_features, self.names)
        return position

    def describe(self, feature: int) -> str:
        """Return a feature as messages call it."""
        return describe(feature, self.names)

    def scales(self) -> list[Scale]:
        """Return what the kernels need to know of each feature, before it has edges."""
        return [
            Scale(j, NO_EDGES, True, False, len(own.levels) * (own.kind == "category"), own.special)
            for j, own in enumerate(self.features)
        ]

    def columns(self, X: Input, dropped: Array | None = None) -> Columns:
        """Return the features of X: by name if both have names, else by position."""
        names = self.names
        if names is not None and X.names is not None:
            names = self._matched(X.names, "X has no column")
        elif X.n_features != self.n_features:
            raise ValueError(f"X has {X.n_features} features, but the model has {self.n_features}")
        if not (self.encoded or self._inexact_in_float32):
            matrix = X.matrix(names)
            if matrix is not None:
                return Columns([matrix])

        def encode(j: int, column: Column) -> Array:
            return self.features[j].encode(column, self.describe(j), dropped)

        return self.checked(X.columns(names, self.encoded, encode))

    def checked(self, columns: Columns) -> Columns:
        """Return the columns, if their types can hold their special codes."""
        for j, code in self._inexact_in_float32:
            if columns.is_single(j):
                raise ValueError(
                    f"{self.describe(j)} is float32, which cannot hold its special code {code} "
                    "exactly. Read the column as float64."
                )
        return columns

    def row(self, row: Any, *, plain: bool = True) -> list[Any]:
        """Return one row as a list in feature order, with its labels and times as numbers.

        The other values are left as they are, unless `plain` says that they may not be floats.
        """
        values = self._ordered(row)
        if len(values) > self.n_features:
            raise ValueError(
                f"the row has {len(values)} values, but the model has {self.n_features} features"
            )
        if not plain:
            return [
                self.features[j].encode_value(v, self.describe(j)) for j, v in enumerate(values)
            ]
        for j, (feature, where) in self.encoded.items():
            if j < len(values):
                values[j] = feature.encode_value(values[j], where)
        return values

    def _ordered(self, row: Any) -> list[Any]:
        if self.names and hasattr(row, "_fields") and set(row._fields).issuperset(self.names):
            row = row._asdict()  # a named tuple, as from DataFrame.itertuples
        if not hasattr(row, "keys") or (self.names is None and not isinstance(row, Mapping)):
            return _sequence(row)
        if self.names is None:
            raise ValueError("the model has no feature names, so the row must be a sequence")
        if type(row) is not dict or not all(map(row.__contains__, self.names)):
            row = {str(key): row[key] for key in row.keys()}  # noqa: SIM118
            return [row[name] for name in self._matched(row, "the row has no key")]
        return [row[name] for name in self.names]

    def _matched(self, given: Any, lead: str) -> tuple[str, ...]:
        """Return the given name of each feature. LightGBM's models have "_" for a name's spaces."""
        needed, present = self.names or (), set(given)
        if present.issuperset(needed):
            return needed
        spare = sorted(present.difference(needed))
        spelt = {name.replace(" ", "_"): name for name in spare} | {name: name for name in present}
        if absent := [name for name in needed if name not in spelt]:
            more = f" (nor {', '.join(map(repr, absent[1:6]))})" if len(absent) > 1 else ""
            hint = suggestion(absent[0], spare)
            raise ValueError(f"{lead} {absent[0]!r}{more}, which the model needs.{hint}")
        return tuple(spelt[name] for name in needed)


def _sequence(row: Any) -> list[Any]:
    if type(row) in (list, tuple) and not any(
        hasattr(v, "__len__") for v in row[:1] if type(v) is not str
    ):
        return list(row)
    if hasattr(row, "toarray") and row.shape[:-1] in ((), (1,)):  # a row of a sparse matrix
        row = row.toarray().ravel()
    if isinstance(row, np.ma.MaskedArray):
        row = any_array(row, "the row")
    times = getattr(getattr(row, "dtype", None), "kind", "O") in "mM"
    values = np.asarray(row, dtype=None if times else object)
    if values.ndim != 1:
        raise ValueError(f"predict_one takes one row, not shape {values.shape}; use predict")
    return list(values)
