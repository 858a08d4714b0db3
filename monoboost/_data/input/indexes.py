"""pandas indexes that say the rows of X and of a vector are in different orders."""

import sys
from collections.abc import Mapping
from typing import Any


def is_dict_of_columns(X: Any) -> bool:
    """SciPy's dok_array is a dict too, but of cells."""
    return isinstance(X, Mapping) and not hasattr(X, "tocsc")


def refuse_other_order(X: Any, vector: Any, name: str) -> None:
    """Raise ValueError if both have the same index labels, in different orders.

    Rows pair by position, where pandas would pair them by label. Indexes with other labels cannot
    be meant to match, and pass.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    indexed = pandas.DataFrame | pandas.Series
    if not isinstance(vector, indexed):
        return
    table = "X"
    if is_dict_of_columns(X):  # its first Series sets the order
        key = next((key for key, column in X.items() if isinstance(column, indexed)), None)
        X = X.get(key)
        table = f"X[{key!r}]"
    if not isinstance(X, indexed):
        return
    ours = X.index
    theirs = vector.index
    if len(ours) != len(theirs) or ours.nlevels != theirs.nlevels or ours.equals(theirs):
        return
    if ours.isin(theirs).all() and theirs.isin(ours).all():
        raise ValueError(
            f"{name} has the same index as {table}, but in another order. Pass "
            f"{name}.loc[{table}.index] to pair the rows by label, or {name}.to_numpy() to pair "
            "them by position."
        )
