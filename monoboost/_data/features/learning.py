"""The schema of training data, from its columns' types and what the parameters declare."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from monoboost._by_feature import by_position
from monoboost._core.binning.columns import Columns
from monoboost._data.features.feature import NUMBER
from monoboost._data.features.inference import learn, with_new_levels
from monoboost._data.features.schema import Schema, describe
from monoboost._data.input.column import Column
from monoboost._data.input.inputs import Input
from monoboost._params import Params
from monoboost._params.declarations import special_by_position
from monoboost._typing import Array


def set_aside(X: Input, named: dict[str, str], params: Params) -> None:
    """Take the columns of the offset, the exposure and the group out of the features."""
    keys = [key for value in vars(params).values() if isinstance(value, Mapping) for key in value]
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
    schema = declared_schema(Schema(tuple(features), X.names), params)
    return schema, schema.without_roundings(columns)


def read_more_features(
    X: Input, known: Schema, params: Params, dropped: Array | None
) -> tuple[Schema, Columns]:
    """As `read_features`, for a model that is being continued. Its categories gain new levels."""
    X = known.by_name(X)
    names = known.names_in(X)
    if names is not None and X.names is not None and len(X.names) > len(names):
        new = next(name for name in X.names if name not in names)
        raise ValueError(
            f"X has the column {new!r}, which init_model lacks, and a continued model cannot gain "
            "a feature. Leave the column out, or train a new model."
        )
    changed = {}

    def convert(j: int, column: Column) -> Array:
        feature = known.features[j]
        where = known.describe(j)
        if feature.is_empty:
            learned = learn(column, None, where, None, dropped)
            changed[j] = feature = feature if learned.is_empty else learned
        elif feature.kind == "category":
            changed[j] = feature = with_new_levels(feature, column, where, dropped)
        return feature.encode(column, where, dropped)

    columns = X.columns(names, known.converted, convert)
    schema = declared_schema(known.with_features(changed), params)
    return schema, schema.without_roundings(columns)


def declared_schema(schema: Schema, params: Params) -> Schema:
    """Return the schema with the special codes and the edges that the parameters declare."""
    special = special_by_position(params.special, schema)
    changed = {j: replace(schema.features[j], special=codes) for j, codes in special.items()}
    return schema.with_features(changed).with_edges(params.edges)
