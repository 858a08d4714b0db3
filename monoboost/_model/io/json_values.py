"""Typed reading and writing of JSON values."""

import contextlib
import json
import math
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

import numpy as np

from monoboost._typing import Array

T = TypeVar("T")
JSON_NAMES: dict[type, str] = {list: "an array", dict: "an object", str: "a string"}
INFINITIES = {"inf": math.inf, "-inf": -math.inf}  # JSON has no number for these

written = json.JSONEncoder(check_circular=False, allow_nan=False, separators=(",", ":")).encode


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


def numbers_from(values: Any, where: str, *, infinite: bool = False) -> Array:
    """Return a list of numbers as float64."""
    values = exactly(list, values, where)
    if infinite:
        values = [INFINITIES.get(value, value) if type(value) is str else value for value in values]
    if set(map(type, values)) <= {float, int}:
        with contextlib.suppress(OverflowError):
            numbers = np.array(values, np.float64)
            if infinite or np.isfinite(numbers).all():
                return numbers
    raise ValueError(f"{where} holds a value that is no {'' if infinite else 'finite '}float64")


def numbers_to(values: Sequence[float]) -> Sequence[float | str]:
    """Return numbers with each infinity as a string."""
    if math.inf in values or -math.inf in values:
        return [str(value) if math.isinf(value) else value for value in values]
    return values
