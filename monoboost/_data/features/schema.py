"""Which features a model has, and how later data is matched to them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from monoboost._by_feature import by_position, checked_keys
from monoboost._core.binning.bin_mapper import BinSpec
from monoboost._core.binning.columns import Columns
from monoboost._data.features.feature import LABELLED, Feature
from monoboost._data.input.column import Column
from monoboost._data.input.inputs import Input, replace_features
from monoboost._data.input.rows import has_names, in_feature_order, matched_names
from monoboost._typing import Array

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
        return {
            j: (feature, self.describe(j)) for j, feature in features if feature.kind != "number"
        }

    @cached_property
    def roundings(self) -> dict[int, list[float]]:
        """By feature, the float32 values that stand for a special code or an edge."""
        found = {}
        for j, feature in enumerate(self.features):
            if (feature.special or feature.edges) and feature.roundings.meant:
                found[j] = list(feature.roundings.meant)
        return found

    @cached_property
    def converted(self) -> set[int]:
        """The features whose column in a matrix may hold other values than numbers."""
        empty = (j for j, feature in enumerate(self.features) if feature.is_empty)
        return {*self.encoded, *empty}

    def with_features(self, changed: dict[int, Feature]) -> "Schema":
        """Return the schema with other features at some positions."""
        if not changed:
            return self
        features = (changed.get(j, feature) for j, feature in enumerate(self.features))
        return Schema(tuple(features), self.names)

    def with_edges(self, edges: Any) -> "Schema":
        """Return the schema with the fixed edges of `Params.edges`."""
        fixed = by_position("edges", edges, self.n_features, self.names)
        self.refuse_categories("edges", fixed)
        return self.with_features({j: replace(self.features[j], edges=fixed[j]) for j in fixed})

    def refuse_categories(self, field: str, positions: Iterable[int]) -> None:
        """Raise ValueError if a parameter that is about numbers names a category."""
        for j in positions:
            if self.features[j].kind in LABELLED:
                raise ValueError(
                    f"{field}: {self.describe(j)} is a category, and only numbers, dates and "
                    "durations can have these"
                )

    def labels(self) -> list[str]:
        """Return what to call each feature in a table or a picture."""
        return list(self.names or (f"x{j}" for j in range(self.n_features)))

    def position(self, feature: Any, field: str = "feature") -> int:
        """Return the position of a feature that is given by name or position."""
        given = dict.fromkeys(checked_keys(field, [feature]))
        [position] = by_position(field, given, self.n_features, self.names)
        return position

    def describe(self, feature: int) -> str:
        """Return a feature as messages call it."""
        return describe(feature, self.names)

    def bin_specs(self, positions: Iterable[int] | None = None) -> list[BinSpec]:
        """Return what the kernels need to know of some features, or all, before they have edges."""
        bin_specs = []
        if positions is None:
            positions = range(self.n_features)
        for j in positions:
            feature = self.features[j]
            n_levels = len(feature.levels) if feature.kind == "category" else 0
            bin_specs.append(BinSpec(j, NO_EDGES, n_levels=n_levels, special=feature.special))
        return bin_specs

    def by_name(self, X: Input) -> Input:
        """Return a list of named tuples or Series in feature order, and any other X as it is."""
        rows = X.given
        is_list = isinstance(rows, (list, tuple)) and X.names is None
        if self.names and is_list and has_names(rows[0]):
            return Input([in_feature_order(row, self.names) for row in rows])
        return X

    def names_in(self, X: Input) -> tuple[str, ...] | None:
        """Return what X calls each feature, if both have names. Else check the number of them."""
        if self.names is not None and X.names is not None:
            return matched_names(self.names, X.names, "X has no column")
        if X.n_features != self.n_features:
            raise ValueError(f"X has {X.n_features} features, but the model has {self.n_features}")
        return None

    def columns(self, X: Input, dropped: Array | None = None) -> Columns:
        """Return the features of X: by name if both have names, else by position."""
        if not self.roundings:
            return self.rounded_columns(X, dropped)
        return self.without_roundings(self._by_column(self.by_name(X), dropped))

    def rounded_columns(self, X: Input, dropped: Array | None = None) -> Columns:
        """As `columns`, but quicker, and right only if no value is among the `roundings`."""
        X = self.by_name(X)
        if X.names is not None and not self.encoded:
            matrix = X.matrix(self.names_in(X))
            if matrix is not None:
                return Columns([matrix])
        return self._by_column(X, dropped)

    def _by_column(self, X: Input, dropped: Array | None) -> Columns:
        def encode(j: int, column: Column) -> Array:
            return self.features[j].encode(column, self.describe(j), dropped)

        return X.columns(self.names_in(X), self.converted, encode)

    def without_roundings(self, columns: Columns) -> Columns:
        """Return the columns with each value in `roundings` read as what it stands for."""
        changed = {}
        for j in self.roundings:
            roundings = self.features[j].roundings
            where = self.describe(j)
            if columns.is_single(j):
                roundings.refuse_float32(where)
            values = columns.feature(j)
            read = roundings.read(values, columns.is_single(j), where)
            if read is not values:
                changed[j] = read
        return replace_features(columns, changed)

    def row(self, row: Any, *, plain: bool = True) -> list[Any]:
        """Return one row as a list in feature order, with its labels and times as numbers.

        The other values are left as they are, unless `plain` says that they may not be floats.
        """
        values = in_feature_order(row, self.names)
        if plain and len(values) == len(self.features):
            for j, (feature, where) in self.encoded.items():
                values[j] = feature.encode_value(values[j], where)
            return values
        is_short = len(values) < self.n_features and self.names is not None
        if len(values) <= self.n_features:
            values = [
                self.features[j].encode_value(v, self.describe(j)) for j, v in enumerate(values)
            ]
        if is_short or len(values) > self.n_features:
            cure = " Give None for a missing value, or pass a dict by name." if is_short else ""
            raise ValueError(
                f"the row has {len(values)} values, but the model has {self.n_features} "
                f"features.{cure}"
            )
        return values
