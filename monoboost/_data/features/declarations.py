"""What the parameters of a fit say about its data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from monoboost._by_feature import by_position
from monoboost._data.features.schema import Schema
from monoboost._data.input.values import Label


class Declarations(NamedTuple):
    """The first four are the checked fields of `Params`.

    Attributes
    ----------
    mentioned
        Every name or position by which any parameter refers to a feature.
    """

    categories: Mapping[Any, Any] | None = None
    special: Any = None
    edges: Mapping[Any, Any] | None = None
    positive: Label | None = None
    mentioned: tuple[str | int, ...] = ()

    def levels_by_position(self, n_features: int, names: tuple[str, ...] | None) -> dict[int, Any]:
        """Return the entry in `categories` of each feature that has one."""
        return by_position("categories", self.categories, n_features, names)

    def special_by_position(self, schema: Schema) -> dict[int, tuple[float, ...]]:
        """Return the special codes of each feature that `special` is about."""
        if isinstance(self.special, tuple):  # one list, for every column of numbers
            kinds = (feature.kind for feature in schema.features)
            return {j: self.special for j, kind in enumerate(kinds) if kind == "number"}
        codes = by_position("special", self.special, schema.n_features, schema.names)
        schema.refuse_categories("special", codes)
        return codes

    def applied_to(self, schema: Schema) -> Schema:
        """Return the schema with the declared special codes and edges."""
        changed = {
            j: replace(schema.features[j], special=codes)
            for j, codes in self.special_by_position(schema).items()
        }
        return schema.with_features(changed).with_edges(self.edges)
