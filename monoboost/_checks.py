"""Checks of single values, with messages that name them."""

import math
import numbers
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np


def whole_number(name: str, value: object, low: float, high: float = math.inf) -> int:
    """Return `value` as an int within low and high, both included."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= int(value) <= high:
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {limits}, not {value}")
    return int(value)


def real_number(name: str, value: object, interval: str = "(-inf, inf)") -> float:
    """Return `value` as a float within an interval written like "(0, 1]"."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    low, high = map(float, interval[1:-1].split(","))
    try:
        number = float(value) + 0.0
    except OverflowError:
        number = math.nan
    above = low <= number if interval[0] == "[" else low < number
    below = number <= high if interval[-1] == "]" else number < high
    if not (above and below):
        limits = "finite" if low == -math.inf else f"in {interval}"
        raise ValueError(f"{name} must be {limits}, not {value}")
    return number


def boolean(name: str, value: object) -> bool:
    """Return `value`, which must be true or false, as a bool."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" if a known word is close, else nothing."""
    from difflib import get_close_matches

    folded = {name.strip().casefold(): name for name in known}
    close = get_close_matches(word.strip().casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""


@contextmanager
def about(what: str) -> Iterator[None]:
    """Start the message of any error in the input with which input it is."""
    try:
        yield
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{what}: {error}") from error
