"""Monotone directions, as users write them and as one number for each feature."""

import numbers
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from monoboost._by_feature import ByFeature, by_position, checked_dict
from monoboost._data.features.schema import Schema

WORDS = {"increasing": 1, "decreasing": -1}


def checked_directions(monotone: Any) -> ByFeature | tuple[int, ...] | None:
    """Return `monotone` with every direction as +1, -1 or 0."""
    if monotone is None:
        return None
    if hasattr(monotone, "items"):  # a pandas Series too, whose index names the features
        return checked_dict("monotone", monotone, _direction)
    if isinstance(monotone, str | bytes | Set) or not isinstance(monotone, Iterable):
        raise TypeError(
            "monotone must be one direction per feature, or a dict by name or position, "
            f"not {monotone!r}"
        )
    return tuple(_direction(position, value) for position, value in enumerate(monotone))


def _direction(feature: object, value: Any) -> int:
    if isinstance(value, str) and value in WORDS:
        return WORDS[value]
    # False could mean "decreasing" as well as "free", so booleans are refused.
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and value in (-1, 0, 1):
        return int(float(value))
    raise ValueError(
        f"monotone: the direction of feature {feature!r} is {value!r}; "
        "use +1, -1, 0, 'increasing' or 'decreasing'"
    )


def directions_by_position(
    monotone: Any, n_features: int, names: Sequence[str] | None
) -> tuple[int, ...]:
    """Return one direction for each feature, from checked directions."""
    if monotone is None:
        return (0,) * n_features
    if not isinstance(monotone, Mapping):
        if len(monotone) != n_features:
            raise ValueError(
                f"monotone has {len(monotone)} directions, but X has {n_features} features. "
                "Give one for each, with 0 for a free feature, or use a dict."
            )
        return tuple(monotone)
    chosen = by_position("monotone", monotone, n_features, names)
    return tuple(chosen.get(position, 0) for position in range(n_features))


def schema_directions(schema: Schema, given: Any) -> tuple[int, ...]:
    """Return each feature's direction, if every constrained feature has an order."""
    monotone = directions_by_position(given, schema.n_features, schema.names)
    for j, (feature, where) in schema.encoded.items():
        if monotone[j] and feature.kind == "category":
            key = j if schema.names is None else schema.names[j]
            some = ", ".join(map(repr, feature.levels[:3]))
            raise ValueError(
                f"monotone: {where} is an unordered category, so it has no direction. List its "
                f"levels from lowest to highest, as in categories={{{key!r}: [{some}, ...]}}, or "
                "give the column an ordered type."
            )
    return monotone
