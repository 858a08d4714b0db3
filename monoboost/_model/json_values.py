"""Typed reading and writing of JSON values."""

import contextlib
import math
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

import numpy as np

from monoboost._data.arrays import Array

T = TypeVar("T")
JSON_NAMES: dict[type, str] = {list: "an array", dict: "an object", str: "a string"}
INFINITIES = {"inf": math.inf, "-inf": -math.inf}  # JSON has no number for these


def exactly(kind: type[T], value: Any, where: str) -> T:
    """Return a value that must be a list, a dict or a str."""
    if type(value) is not kind:
        raise ValueError(f"{where} must be {JSON_NAMES[kind]}, not {value!r:.60}")
    return value


def record(value: Any, keys: Collection[str], where: str) -> dict[str, Any]:
    """Return an object that must have these keys and no others."""
    odd = exactly(dict, value, where).keys() ^ keys
    if odd:
        key = min(odd)
        raise ValueError(f"{where} {'lacks the' if key in keys else 'has the unknown'} key {key!r}")
    return value  # type: ignore[no-any-return]


def array_from(values: Any, kinds: set[type], dtype: Any, where: str) -> Array:
    """Return a list whose items must be of these Python types, and fit `dtype`."""
    if set(map(type, exactly(list, values, where))) <= kinds:
        with contextlib.suppress(OverflowError):
            return np.array(values, dtype)
    raise ValueError(f"{where} holds a value that is no {np.dtype(dtype).name}")


def numbers_from(values: Any, where: str, *, infinite: bool = False) -> Array:
    """Return a list of numbers as float64."""
    if infinite and str in set(map(type, exactly(list, values, where))):
        values = [INFINITIES.get(value, value) if type(value) is str else value for value in values]
    numbers = array_from(values, {float, int}, np.float64, where)
    if not infinite and not np.isfinite(numbers).all():
        raise ValueError(f"{where} holds a number that is not finite")
    return numbers


def numbers_to(values: Sequence[float]) -> Sequence[float | str]:
    """Return numbers with each infinity as a string."""
    if math.inf in values or -math.inf in values:
        return [str(value) if math.isinf(value) else value for value in values]
    return values
