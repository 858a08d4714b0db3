"""The schema of training data, from its columns' types and what the parameters declare."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from monoboost._by_feature import by_position
from monoboost._core.columns import Columns
from monoboost._data.arrays import Array
from monoboost._data.column import Column
from monoboost._data.feature import LABELLED, NUMBER, Feature, learn
from monoboost._data.inputs import Input
from monoboost._data.schema import Schema, describe
from monoboost._params import Params


def set_aside(X: Input, named: dict[str, str], params: Params) -> None:
    """Take the columns of the offset, the exposure and the group out of the features."""
    keys = [key for own in vars(params).values() if isinstance(own, Mapping) for key in own]
    if isinstance(params.interactions, tuple):
        keys += chain.from_iterable(params.interactions)
    for role, name in named.items():
        X.column(name, role)
        if name in keys:
            raise ValueError(
                f"the column {name!r} is the {role}, and so no feature. To use it as both, pass "
                f"its values as {role}=."
            )
        place = (X.names or ()).index(name)
        if any(isinstance(key, int) and key >= place for key in keys):
            raise ValueError(
                f"the column {name!r} is the {role}, and so no feature. That makes the positions "
                "after it unclear: give those features by name."
            )
    X.set_aside(named.values())
    if X.n_features == 0:
        raise ValueError("X is empty: it has no features")


def read_features(X: Input, params: Params, dropped: Array | None) -> tuple[Schema, Columns]:
    """Return the schema and the features of training data, without regard to `dropped` rows."""
    declared = by_position("categories", params.categories, X.n_features, X.names)
    features = [NUMBER] * X.n_features

    def convert(j: int, column: Column) -> Array:
        where = describe(j, X.names)
        features[j] = learn(
            column, declared.get(j), where, X.names[j] if X.names else None, dropped
        )
        return features[j].encode(column, where, dropped)

    columns = X.columns(X.names, declared, convert)
    schema = declared_schema(features, X.names, params)
    return schema, schema.checked(columns)


def declared_schema(
    features: list[Feature], names: tuple[str, ...] | None, params: Params
) -> Schema:
    """Return the schema of these features, once they have their special codes."""
    for j, codes in by_position("special", params.special, len(features), names).items():
        features[j] = replace(features[j], special=codes)
    schema = Schema(tuple(features), names)
    for field in ("special", "edges"):
        for j in by_position(field, getattr(params, field), len(features), names):
            if features[j].kind in LABELLED:
                raise ValueError(
                    f"{field}: {schema.describe(j)} is a category, and only numbers, dates and "
                    "durations can have these"
                )
    return schema
