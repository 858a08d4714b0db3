"""One row in any of its forms, as a list in the order of a model's features."""

from collections.abc import Mapping
from keyword import iskeyword
from typing import Any

import numpy as np

from monoboost._checks import suggestion
from monoboost._data.input.arrays import any_array


def in_feature_order(row: Any, names: tuple[str, ...] | None) -> list[Any]:
    """Return a row's values: by name if both the row and the model have names."""
    if type(row) is dict and names is not None:
        try:
            return list(map(row.__getitem__, names))
        except KeyError:  # it may still have each name in another spelling
            pass
    elif type(row) is list and (not row or type(row[0]) in (float, int, str)):
        return row.copy()
    if names is None:
        if isinstance(row, Mapping):
            raise ValueError("the model has no feature names, so the row must be a sequence")
        return _sequence(row)
    if hasattr(row, "_fields") and not set(row._fields).issuperset(names):
        return _renamed_fields(row, names)
    keyed = as_mapping(row)
    if keyed is None:
        return _sequence(row)
    return [keyed[name] for name in matched_names(names, keyed, "the row has no key")]


def has_names(row: Any) -> bool:
    """Tell whether a row names its values."""
    is_record = isinstance(row, np.void) and row.dtype.names is not None
    return is_record or hasattr(row, "_fields") or hasattr(row, "keys")


def as_mapping(row: Any) -> dict[str, Any] | None:
    """Return a mapping, a Series, a named tuple or a structured array's row as a dict."""
    if hasattr(row, "toarray") or not has_names(row):  # a row of SciPy's dok_array is a dict
        return None
    if hasattr(row, "_fields"):
        return dict(zip(row._fields, row, strict=True))
    keys = (row.dtype.names or ()) if isinstance(row, np.void) else row.keys()
    return {str(key): row[key] for key in keys}


def matched_names(needed: tuple[str, ...], given: Any, lead: str) -> tuple[str, ...]:
    """Return the given name of each feature. LightGBM's models have "_" for a name's spaces."""
    present = set(given)
    if present.issuperset(needed):
        return needed
    spare = sorted(present.difference(needed))
    spelt = {name.replace(" ", "_"): name for name in spare} | {name: name for name in present}
    if absent := [name for name in needed if name not in spelt]:
        more = f" (nor {', '.join(map(repr, absent[1:6]))})" if len(absent) > 1 else ""
        hint = suggestion(absent[0], spare)
        raise ValueError(f"{lead} {absent[0]!r}{more}, which the model needs.{hint}")
    return tuple(spelt[name] for name in needed)


def _renamed_fields(row: Any, names: tuple[str, ...]) -> list[Any]:
    """Return a named tuple that lacks some name, if its fields show that it is in order anyway.

    `itertuples` gives a column such as "annual income" a field such as `_2`. One of those is known
    by the fields around it. Two could have changed places.
    """
    has_index = row._fields[0] == "Index" and len(row) == len(names) + 1
    first = 1 if has_index else 0
    fields = row._fields[first:]
    if len(fields) == len(names):
        odd = [(field, name) for field, name in zip(fields, names, strict=True) if field != name]
        if len(odd) == 1:
            field, name = odd[0]
            if field.startswith("_") and not _may_be_field(name):
                return list(row)[first:]
    absent = next(name for name in names if name not in fields)
    raise ValueError(
        f"the row has no field {absent!r}, which the model needs; its fields are "
        f"{row._fields!r:.200}. Pass a dict, as from DataFrame.to_dict('records'), or a plain "
        "tuple in the order of feature_names."
    )


def _may_be_field(name: str) -> bool:
    return name.isidentifier() and not iskeyword(name) and not name.startswith("_")


def _sequence(row: Any) -> list[Any]:
    if type(row) in (list, tuple):
        is_nested = bool(row) and type(row[0]) is not str and hasattr(row[0], "__len__")
        if not is_nested:
            return list(row)
    if hasattr(row, "toarray") and row.shape[:-1] in ((), (1,)):  # a row of a sparse matrix
        row = row.toarray().ravel()
    if isinstance(row, np.ma.MaskedArray):
        row = any_array(row, "the row")
    keeps_type = getattr(getattr(row, "dtype", None), "kind", "O") in "mMf"
    # Through objects, a time would become an integer, and a float32 a float64.
    values = np.asarray(row, dtype=None if keeps_type else object)
    if values.ndim != 1:
        raise ValueError(f"predict_one takes one row, not shape {values.shape}; use predict")
    return list(values)
