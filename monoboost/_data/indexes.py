"""pandas indexes that say the rows of X and of a vector are in different orders."""

import sys
from typing import Any


def refuse_other_order(X: Any, vector: Any, name: str) -> None:
    """Raise ValueError if both have the same index labels, in different orders.

    Rows pair by position, where pandas would pair them by label. Indexes with other labels cannot
    be meant to match, and pass.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    indexed = pandas.DataFrame | pandas.Series
    if not (isinstance(X, indexed) and isinstance(vector, indexed)):
        return
    ours, theirs = X.index, vector.index
    if len(ours) != len(theirs) or ours.nlevels != theirs.nlevels or ours.equals(theirs):
        return
    if ours.isin(theirs).all() and theirs.isin(ours).all():
        raise ValueError(
            f"{name} has the same index as X, but in another order. Pass {name}.loc[X.index] to "
            f"pair the rows by label, or {name}.to_numpy() to pair them by position."
        )
