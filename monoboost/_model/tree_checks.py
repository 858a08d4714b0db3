"""Checks on trees that come from outside. Whatever passes them is safe for the kernels."""

import numpy as np

from monoboost._core.tree.stored import StoredTrees
from monoboost._data.features.schema import Schema
from monoboost._params import MAX_DEPTH


def refuse_unsound_trees(trees: StoredTrees, schema: Schema) -> None:
    """Raise ValueError for trees that a file could not hold."""
    _check_nodes(trees, schema.n_features)
    _check_sets(trees, schema)
    _check_depth(trees)


def _check_depth(trees: StoredTrees) -> None:
    """Go down all the trees a level at a time, until none has more."""
    split = trees.nodes["left"] >= 0
    splits_before = np.append(0, np.cumsum(split))
    starts = trees.starts[:-1]
    ends = starts + 1  # of each tree's deepest level so far
    for _ in range(MAX_DEPTH + 1):
        earlier = ends
        # Breadth first, the levels so far and the next are the root and two nodes for each split.
        ends = starts + 1 + 2 * (splits_before[ends] - splits_before[starts])
        if (ends == earlier).all():
            return
    raise ValueError(f"tree {(ends > earlier).argmax()} is deeper than the limit of {MAX_DEPTH}")


def _check_sets(trees: StoredTrees, schema: Schema) -> None:
    splits = trees.nodes[trees.nodes["left"] >= 0]
    members = trees.members
    categories = [j for j, (feature, _) in schema.encoded.items() if feature.kind == "category"]
    if np.isin(splits["feature"][splits["is_set"] == 0], categories).any():
        raise ValueError("a split on an unordered category has no members")
    owner = np.repeat(np.arange(len(splits)), splits["n_members"])
    if ((owner[1:] == owner[:-1]) & (members[1:] <= members[:-1])).any():
        raise ValueError("the members of a split must ascend")
    features = splits["feature"][owner]
    for j in set(splits["feature"][splits["n_members"] > 0].tolist()):
        feature = schema.features[j]
        known = np.arange(len(feature.levels)) if feature.kind == "category" else feature.special
        if not np.isin(members[features == j], known).all():
            raise ValueError(
                f"a split has a member that is no level or special code of feature {j}"
            )


def _check_nodes(trees: StoredTrees, n_features: int) -> None:
    nodes = trees.nodes
    starts = trees.starts
    tree = trees.tree_of()
    position = np.arange(len(nodes)) - starts[tree]
    left = nodes["left"].astype(np.int64)
    feature = nodes["feature"]
    split = left != -1
    seen = np.append(0, np.cumsum(split))
    rank = seen[:-1] - seen[starts[tree]]  # the splits before a node in its tree
    faults = {
        "has a feature that the model lacks": split & ((feature < 0) | (feature >= n_features)),
        "is a leaf, but has a feature": ~split & (feature != -1),
        "is a leaf, but has members": ~split & (nodes["n_members"] > 0),
        "has children out of breadth-first order": split & (left != 2 * rank + 1),
        "is no node's child": position > 2 * rank,
        "has a child outside the tree": split & (left + 1 >= np.diff(starts)[tree]),
        "has a threshold or value that is no number": np.isnan(nodes["threshold"])
        | ~np.isfinite(nodes["value"]),
        "has a negative gain or cover": (nodes["gain"] < 0) | (nodes["cover"] < 0),
    }
    for fault, found in faults.items():
        if found.any():
            first = found.argmax()
            raise ValueError(f"node {position[first]} of trees[{tree[first]}] {fault}")
