"""Parameters that are dicts by a feature's name or position."""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from monoboost._checks import suggestion


class ByFeature(dict[str | int, Any]):
    """A dict by name or position, which cannot change once checked.

    Pickles of format version 1 name this class by its path.
    """

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Params cannot be changed; use dataclasses.replace to make another")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return ByFeature, (dict(self),)


def checked_dict(field: str, given: Any, check: Callable[[Any, Any], Any]) -> ByFeature | None:
    """Return a parameter's dict in a fixed order, with `check(key, value)` for each value."""
    if given is None:
        return None
    if not hasattr(given, "items"):
        raise TypeError(f"{field} must be a dict by name or position, not {given!r:.60}")
    pairs = [(_checked_key(field, key), check(key, value)) for key, value in given.items()]
    return ByFeature(sorted(pairs, key=lambda pair: _positions_first(pair[0])))


def checked_keys(field: str, keys: Iterable[Any]) -> tuple[str | int, ...]:
    """Return some names or positions in a fixed order, each once."""
    checked = {_checked_key(field, key) for key in keys}
    return tuple(sorted(checked, key=_positions_first))


def _positions_first(key: str | int) -> tuple[bool, str | int]:
    return isinstance(key, str), key


def _checked_key(field: str, key: object) -> str | int:
    if isinstance(key, str | tuple):  # a MultiIndex column goes by the text of its tuple
        return str(key)
    if isinstance(key, numbers.Integral) and not isinstance(key, bool):
        return int(key)
    raise TypeError(f"{field}: a key must be a column's name or position, not {key!r}")


def by_position(
    field: str, given: Mapping[Any, Any] | None, n_features: int, names: Sequence[str] | None
) -> dict[int, Any]:
    """Return a checked dict with a position for each key."""
    if not given:
        return {}
    positions = {name: position for position, name in enumerate(names or ())}
    chosen: dict[int, Any] = {}
    for key, value in given.items():
        if chosen.setdefault(_position(field, key, n_features, positions), value) != value:
            raise ValueError(f"{field}: {key!r} has one entry by name and another by position")
    return chosen


def _position(field: str, key: str | int, n_features: int, positions: Mapping[str, int]) -> int:
    named = positions.get(str(key))
    if named is None:  # LightGBM's models have "_" for a name's spaces
        named = positions.get(str(key).replace(" ", "_"))
    if isinstance(key, int) and 0 <= key < n_features:
        if named not in (None, key):
            raise ValueError(
                f"{field}: {key} is one column's position and another's name. "
                f"Write '{key}' to mean the name."
            )
        return key
    if named is not None:
        return named
    if isinstance(key, int):
        raise ValueError(f"{field}: no feature at position {key}; X has {n_features} features")
    if not positions:
        raise ValueError(
            f"{field} names {key!r}, but X has no column names. "
            "Pass a table, or give the features by position."
        )
    raise ValueError(f"{field}: no column named {key!r}.{suggestion(key, positions)}")
