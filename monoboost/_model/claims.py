"""A model claims only the directions that each of its trees keeps."""

import numpy as np

from monoboost._core.tree.stored import StoredTrees
from monoboost._core.verify.regions import Region
from monoboost._core.verify.violation_bounds import ViolationBounds
from monoboost._data.features.schema import Schema


def broken_claim(trees: StoredTrees, schema: Schema, monotone: tuple[int, ...]) -> str | None:
    """Return words for the first tree that breaks a direction, if any does."""
    if not any(monotone):
        return None
    falling = ViolationBounds(Region(trees, schema.features)).falling(np.array(monotone, np.int8))
    if not falling:
        return None
    tree = trees.starts.searchsorted(falling[0], "right") - 1
    feature = trees.nodes["feature"][falling[0]]
    where = schema.describe(int(feature))
    direction = monotone[feature]
    return f"not monotone in {where}: tree {tree} breaks the direction {direction:+}"
