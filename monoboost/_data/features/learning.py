"""The schema of training data, from its columns' types and what the parameters declare."""

from monoboost._core.binning.columns import Columns
from monoboost._data.features.declarations import Declarations
from monoboost._data.features.feature import NUMBER
from monoboost._data.features.inference import learn, with_new_levels
from monoboost._data.features.schema import Schema, describe
from monoboost._data.input.column import Column
from monoboost._data.input.inputs import Input
from monoboost._typing import Array


def set_aside(X: Input, named: dict[str, str], declared: Declarations) -> None:
    """Take the columns of the offset, the exposure and the group out of the features."""
    for role, name in named.items():
        X.column(name, role)  # raises if there is no such column
        if name in declared.mentioned:
            raise ValueError(
                f"the column {name!r} is the {role}, and so no feature. To use it as both, pass "
                f"its values as {role}=."
            )
        place = (X.names or ()).index(name)
        if any(isinstance(key, int) and key >= place for key in declared.mentioned):
            raise ValueError(
                f"the column {name!r} is the {role}, and so no feature. That makes the positions "
                "after it unclear: give those features by name."
            )
    X.set_aside(named.values())
    if X.n_features == 0:
        raise ValueError("X is empty: it has no features")


def read_features(
    X: Input, declared: Declarations, dropped: Array | None
) -> tuple[Schema, Columns]:
    """Return the schema and the features of training data, without regard to `dropped` rows."""
    declared_levels = declared.levels_by_position(X.n_features, X.names)
    features = [NUMBER] * X.n_features

    def convert(j: int, column: Column) -> Array:
        where = describe(j, X.names)
        name = X.names[j] if X.names else None
        features[j] = learn(column, declared_levels.get(j), where, name, dropped)
        return features[j].encode(column, where, dropped)

    columns = X.columns(X.names, declared_levels, convert)
    schema = declared.applied_to(Schema(tuple(features), X.names))
    return schema, schema.without_roundings(columns)


def read_more_features(
    X: Input, known: Schema, declared: Declarations, dropped: Array | None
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
            if not learned.is_empty:
                feature = learned
        elif feature.kind == "category":
            feature = with_new_levels(feature, column, where, dropped)
        changed[j] = feature
        return feature.encode(column, where, dropped)

    columns = X.columns(names, known.converted, convert)
    schema = declared.applied_to(known.with_features(changed))
    return schema, schema.without_roundings(columns)
