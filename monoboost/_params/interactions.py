"""Interaction constraints, as users write them and by position."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from monoboost._by_feature import by_position, checked_dict
from monoboost._checks import whole_number

Groups: TypeAlias = tuple[tuple[Any, ...], ...]


def checked_interactions(given: Any) -> int | Groups | None:
    """Return None, the most features in a branch, or groups that are each in a fixed order."""
    if given is None or isinstance(given, numbers.Number):
        return None if given is None else whole_number("interactions", given, 1, 1000)
    groups: list[Any] = list(given) if _is_list(given) else [None]
    if not all(map(_is_list, groups)):
        raise TypeError(
            "interactions must be the most features in a branch, or a list of groups such as "
            f"[['age', 'power'], ['area']], not {given!r:.60}"
        )
    keys = [checked_dict("interactions", dict.fromkeys(group), lambda *_: None) for group in groups]
    return tuple(tuple(group_keys or ()) for group_keys in keys)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def interactions_by_position(
    given: Any, n_features: int, names: Sequence[str] | None
) -> int | Groups | None:
    """Return checked interactions with a position for each feature."""
    if given is None or isinstance(given, int):
        return given
    return tuple(
        tuple(by_position("interactions", dict.fromkeys(group), n_features, names))
        for group in given
    )
