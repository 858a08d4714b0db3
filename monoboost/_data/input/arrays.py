"""Arrays and lists as numbers that the kernels can read."""

import contextlib
import math
import numbers
import re
import sys
from typing import Any

import numpy as np

from monoboost._typing import Array

WIDE = 2**53  # from here on, float64 cannot hold every integer


def any_array(data: Any, name: str) -> Array:
    """Return `data` as an array in which numbers stay numbers, and masked entries are missing."""
    if type(data) is np.ndarray:
        return data
    if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray):
        if data.dtype.kind in "USO":  # text and objects can hold NaN as objects
            values = data.data.astype(object)
        else:
            values = numeric_array(data.data, name)
        return np.where(np.ma.getmaskarray(data), np.nan, values)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length") from error
    # One string turns the numbers beside it into text, and one float rounds long integers.
    became_text = array.dtype.kind in "US"
    became_floats = isinstance(data, list | tuple) and array.dtype == float
    if became_text or (became_floats and has_wide_values(array)):
        return np.asarray(data, dtype=object)
    return array


def has_wide_values(values: Array) -> bool:
    """Tell whether any number is in the range of the 64-bit integers that float64 would round."""
    sizes = np.abs(values, dtype=np.float64)
    return bool(((sizes >= WIDE) & (sizes <= 2.0**64)).any())


def numeric_array(data: Any, name: str, first_column: int = 0) -> Array:
    """Return `data` as an array of real numbers, without a copy where it already is one.

    None, pandas' NA and masked entries become NaN. Text is refused even if it holds digits.
    Messages count a matrix's columns from `first_column`.
    """
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} must be dense; pass {name}.toarray()")
    array = any_array(data, name)
    kind = array.dtype.kind
    size = array.dtype.itemsize
    if kind == "O":
        # Text that is not just digits is refused first: it is likely why the rest is text.
        for index, value in enumerate(array.flat):
            if not is_plain_number(value):
                _number(value, name, index, array.shape, first_column)
        values = [
            _number(value, name, index, array.shape, first_column)
            for index, value in enumerate(array.flat)
        ]
        return np.array(values, dtype=np.float64).reshape(array.shape)
    if kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if kind == "f" and size not in (4, 8):
        return array.astype(np.float32 if size < 4 else np.float64)
    if not (array.dtype.isnative and array.flags.aligned):
        return array.astype(array.dtype.newbyteorder("="))
    return array


def is_plain_number(value: Any) -> bool:
    """Tell whether a value is plain digits, or is no text at all."""
    return not isinstance(value, str) or bool(re.fullmatch(r"-?[0-9]*\.?[0-9]+", value))


def is_missing(value: Any) -> bool:
    """Tell whether one value is None, pandas' NA, or unequal to itself as NaN is."""
    na = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is na or (np.ndim(value) == 0 and bool(value != value))


def _number(value: Any, name: str, index: int, shape: tuple[int, ...], first_column: int) -> float:
    unreal = complex | np.complexfloating | np.timedelta64
    if isinstance(value, numbers.Number | np.bool_) and not isinstance(value, unreal):
        with contextlib.suppress(OverflowError):
            return float(value)  # type: ignore[arg-type]
    elif is_missing(value):
        return math.nan
    where = f" at row {np.unravel_index(index, shape)[0]}" if shape else ""
    if len(shape) == 2:
        where += f", column {first_column + index % shape[1]}"
    raise TypeError(f"{name} must hold real numbers, but has {value!r:.60}{where}")
