"""Interaction constraints, as users write them and by position."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from monoboost._by_feature import by_position, checked_keys
from monoboost._checks import whole_number

FeatureGroups: TypeAlias = tuple[tuple[Any, ...], ...]


def checked_interactions(given: Any) -> int | FeatureGroups | None:
    """Return None, the most features in a branch, or groups that are each in a fixed order."""
    if given is None:
        return None
    if isinstance(given, numbers.Number):
        return whole_number("interactions", given, 1, 1000)
    groups = list(given) if _is_list(given) else None
    if groups is None or not all(map(_is_list, groups)):
        raise TypeError(
            "interactions must be the most features in a branch, or a list of groups such as "
            f"[['age', 'power'], ['area']], not {given!r:.60}"
        )
    return tuple(checked_keys("interactions", group) for group in groups)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def interactions_by_position(
    given: Any, n_features: int, names: Sequence[str] | None
) -> int | FeatureGroups | None:
    """Return checked interactions with a position for each feature."""
    if given is None or isinstance(given, int):
        return given
    return tuple(
        tuple(by_position("interactions", dict.fromkeys(group), n_features, names))
        for group in given
    )
