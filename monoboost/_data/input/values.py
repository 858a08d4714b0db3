"""Single values: what kind each is, and what it is as a number or as a label."""

import datetime
import enum
import math
import numbers
import re
from typing import Any, TypeAlias

import numpy as np

from monoboost._data.input.arrays import is_missing
from monoboost._typing import Array

Label: TypeAlias = str | int | float

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

# Each kind of value, as messages call a column of them. Times are seconds, from 1970 in UTC.
KINDS = {
    "number": "real numbers",
    "date": "dates without a time zone",
    "instant": "times with a time zone",
    "duration": "durations",
    "text": "text",
    "other": "values that are no numbers, text, dates or durations",
}


def seconds(times: Array) -> Array:
    """Return datetime64 or timedelta64 as seconds, with the same bits from any unit."""
    if not np.can_cast("m8[s]", f"m8[{np.datetime_data(times.dtype)[0]}]"):
        times = times.astype(f"{times.dtype.kind}8[s]")
    tick = np.timedelta64(1, np.datetime_data(times.dtype)[0])  # type: ignore[call-overload]
    per_second = np.timedelta64(1, "s") // tick
    whole, part = np.divmod(times.view(np.int64), per_second)
    return np.asarray(np.where(np.isnat(times), np.nan, whole + part / per_second))


def measure(value: Any) -> tuple[str | None, float]:
    """Return a value's kind, or None if it is missing, and its number if it has one."""
    if isinstance(value, str | bytes):
        return "text" if value.strip() else None, math.nan
    if is_missing(value):
        return None, math.nan
    if isinstance(value, datetime.date | np.datetime64):
        return _time(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        exact = value.to_numpy() if hasattr(value, "to_numpy") else np.timedelta64(value)
        return "duration", seconds(np.array([exact])).item()
    real = isinstance(value, numbers.Number | np.bool_)
    if real and not isinstance(value, complex | np.complexfloating):
        try:
            return "number", float(value)
        except OverflowError:
            pass
    return "other", math.nan


def _time(value: Any) -> tuple[str, float]:
    aware = getattr(value, "tzinfo", None) is not None
    if hasattr(value, "to_numpy"):  # pandas keeps nanoseconds, in UTC
        value = value.to_numpy()
    elif aware:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return "instant" if aware else "date", seconds(np.array([np.datetime64(value)])).item()


def label_of(value: Any) -> Label | None:
    """Return a value as a category's label, or None if it is missing.

    Equal values give one label, whatever their type: bytes are text, so is an enum of text, and a
    float32 is the decimal that it prints as. What is neither text nor a number, such as an
    interval, goes by its `str`.
    """
    if isinstance(value, enum.Enum) and isinstance(value.value, str):
        value = value.value
    kind, number = measure(value)
    if kind is None:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if kind in ("text", "other"):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if kind == "number" and number.is_integer() and int(value) == value:
        return int(value)
    if isinstance(value, np.float32 | np.float16):
        number = float(str(value))
    return number_label(kind, number)


def parsed_time(text: str) -> datetime.datetime | None:
    """Return the date or time that ISO 8601 text spells, if it does."""
    text = text.strip()
    if not ISO_DATE.match(text):
        return None
    try:
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        return None


def number_label(kind: str, number: float) -> Label:
    """Return the label of a number, or of a time in seconds."""
    if kind in ("date", "instant"):
        return str(np.datetime_as_string(np.datetime64(round(number * 1e6), "us"), "auto"))
    if math.isinf(number):
        return str(number)
    return int(number) if number.is_integer() else number


def time_of(kind: str, number: float) -> datetime.datetime | datetime.timedelta | None:
    """Return seconds as a date, an instant or a duration; None if they are NaN or too many."""
    try:
        span = datetime.timedelta(seconds=number)
        zone = datetime.UTC if kind == "instant" else None
        return span if kind == "duration" else datetime.datetime(1970, 1, 1, tzinfo=zone) + span
    except (OverflowError, ValueError):
        return None
