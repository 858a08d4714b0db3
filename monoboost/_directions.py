"""Monotone directions, as users write them and as one number for each feature."""

import numbers
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NoReturn

from monoboost._checks import suggestion

WORDS = {"increasing": 1, "decreasing": -1}


class Directions(dict[str | int, int]):
    """Directions by name or position, which cannot change once checked."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Params cannot be changed; use dataclasses.replace to make another")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Directions, (dict(self),)


def checked_directions(monotone: Any) -> Directions | tuple[int, ...] | None:
    """Return `monotone` with every direction as +1, -1 or 0."""
    if monotone is None:
        return None
    if hasattr(monotone, "items"):  # a pandas Series too, whose index names the features
        pairs = [(_checked_key(key), _direction(key, value)) for key, value in monotone.items()]
        return Directions(sorted(pairs, key=lambda pair: (isinstance(pair[0], str), pair[0])))
    if isinstance(monotone, str | bytes | Set) or not isinstance(monotone, Iterable):
        raise TypeError(
            "monotone must be one direction per feature, or a dict by name or position, "
            f"not {monotone!r}"
        )
    return tuple(_direction(position, value) for position, value in enumerate(monotone))


def _checked_key(key: object) -> str | int:
    if isinstance(key, str):
        return str(key)
    if isinstance(key, numbers.Integral) and not isinstance(key, bool):
        return int(key)
    raise TypeError(f"monotone: a key must be a column's name or position, not {key!r}")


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
    positions = {name: position for position, name in enumerate(names or ())}
    chosen: dict[int, int] = {}
    for key, direction in monotone.items():
        if chosen.setdefault(_position(key, n_features, positions), direction) != direction:
            raise ValueError(f"monotone: {key!r} has one direction by name and another by position")
    return tuple(chosen.get(position, 0) for position in range(n_features))


def _position(key: str | int, n_features: int, positions: Mapping[str, int]) -> int:
    named = positions.get(str(key))
    if isinstance(key, int) and 0 <= key < n_features:
        if named not in (None, key):
            raise ValueError(
                f"monotone: {key} is one column's position and another's name. "
                f"Write '{key}' to mean the name."
            )
        return key
    if named is not None:
        return named
    if isinstance(key, int):
        raise ValueError(f"monotone: no feature at position {key}; X has {n_features} features")
    if not positions:
        raise ValueError(
            f"monotone names {key!r}, but X has no column names. "
            "Pass a table, or give the directions by position."
        )
    raise ValueError(f"monotone: no column named {key!r}.{suggestion(key, positions)}")
