"""Trees in a model file. Whatever passes these checks is safe for the kernels."""

from itertools import chain
from typing import Any

import numpy as np

from monoboost._core.tree import NODE, PackedTree
from monoboost._data.arrays import Array
from monoboost._data.schema import Schema
from monoboost._model.json_values import array_from, exactly, numbers_from, numbers_to, record
from monoboost._model.stored import StoredTrees, members_by_node, right_children
from monoboost._params import MOST_DEPTH

KEYS = ("feature", "threshold", "default_left", "left", "right", "value", "gain", "cover")


def write_tree(tree: PackedTree) -> dict[str, Any]:
    """Return one tree as parallel lists."""
    nodes = tree.nodes
    return {
        "feature": nodes["feature"].tolist(),
        "threshold": numbers_to(nodes["threshold"].tolist()),
        "default_left": (nodes["default_left"] != 0).tolist(),
        "left": nodes["left"].tolist(),
        "right": right_children(nodes["left"]).tolist(),
        "value": nodes["value"].tolist(),
        "gain": numbers_to(nodes["gain"].tolist()),
        "cover": numbers_to(nodes["cover"].tolist()),
        **({"members": members_by_node(tree)} if len(tree.members) else {}),
    }


def read_trees(trees: Any, schema: Schema) -> StoredTrees:
    """Return the trees of a file, checked."""
    sizes = [_size(tree, f"trees[{t}]") for t, tree in enumerate(exactly(list, trees, "trees"))]

    def column(key: str) -> list[Any]:
        return list(chain.from_iterable(tree[key] for tree in trees))

    nodes = np.zeros(sum(sizes), NODE)
    for key in ("threshold", "value", "gain", "cover"):
        nodes[key] = numbers_from(column(key), f"a tree's {key}", infinite=key != "value")
    for key in ("feature", "left"):
        nodes[key] = array_from(column(key), {int}, np.int32, f"a tree's {key}")
    nodes["default_left"] = array_from(column("default_left"), {bool}, bool, "default_left")
    right = array_from(column("right"), {int}, np.int32, "a tree's right")
    sets = [own for t, n in zip(trees, sizes, strict=True) for own in t.get("members", [None] * n)]
    nodes["n_members"] = [0 if own is None else len(exactly(list, own, "members")) for own in sets]
    if [] in sets:
        raise ValueError("a set split has no members")
    members = numbers_from(list(chain.from_iterable(filter(None, sets))), "a tree's members")
    nodes.flags.writeable = False
    stored = StoredTrees(nodes, np.cumsum([0, *sizes], dtype=np.int64), members)
    refuse_unsound_trees(stored, schema, right)
    return stored


def refuse_unsound_trees(trees: StoredTrees, schema: Schema, right: Array | None = None) -> None:
    """Raise ValueError for trees that a file could not hold. `right` is each node's right child."""
    right = right_children(trees.nodes["left"]) if right is None else right
    _check_nodes(trees, right, schema.n_features)
    _check_sets(trees, schema)
    _check_depth(trees)


def _check_depth(trees: StoredTrees) -> None:
    split = trees.nodes["left"] >= 0
    seen, starts = np.append(0, np.cumsum(split)), trees.starts[:-1]
    ends = starts + 1  # of each tree's deepest level so far
    for _ in range(MOST_DEPTH + 1):
        ends, earlier = starts + 1 + 2 * (seen[ends] - seen[starts]), ends
        if (ends == earlier).all():
            return
    raise ValueError(f"tree {(ends > earlier).argmax()} is deeper than the limit of {MOST_DEPTH}")


def _size(tree: Any, where: str) -> int:
    record(tree, (*KEYS, *exactly(dict, tree, where).keys() & {"members"}), where)
    sizes = {len(exactly(list, values, f"{where}.{key}")) for key, values in tree.items()}
    if len(sizes) > 1 or 0 in sizes:
        raise ValueError(f"the arrays of {where} must be equally long, and not empty")
    return sizes.pop()


def _check_sets(trees: StoredTrees, schema: Schema) -> None:
    splits, members = trees.nodes[trees.nodes["left"] >= 0], trees.members
    categories = [j for j, (own, _) in schema.encoded.items() if own.kind == "category"]
    if np.isin(splits["feature"][splits["n_members"] == 0], categories).any():
        raise ValueError("a split on an unordered category has no members")
    owner = np.repeat(np.arange(len(splits)), splits["n_members"])
    if ((owner[1:] == owner[:-1]) & (members[1:] <= members[:-1])).any():
        raise ValueError("the members of a split must ascend")
    features = splits["feature"][owner]
    for j in set(splits["feature"][splits["n_members"] > 0].tolist()):
        own = schema.features[j]
        known = np.arange(len(own.levels)) if own.kind == "category" else own.special
        if not np.isin(members[features == j], known).all():
            raise ValueError(
                f"a split has a member that is no level or special code of feature {j}"
            )


def _check_nodes(trees: StoredTrees, right: Array, n_features: int) -> None:
    nodes, starts = trees.nodes, trees.starts
    tree = trees.tree_of()
    position = np.arange(len(nodes)) - starts[tree]
    left, feature = nodes["left"].astype(np.int64), nodes["feature"]
    split = left != -1
    seen = np.append(0, np.cumsum(split))
    rank = seen[:-1] - seen[starts[tree]]  # the splits before a node in its tree
    faults = {
        "has a feature that the model lacks": split & ((feature < 0) | (feature >= n_features)),
        "is a leaf, but has a feature": ~split & (feature != -1),
        "is a leaf, but has members": ~split & (nodes["n_members"] > 0),
        "has children out of breadth-first order": (
            (split & (left != 2 * rank + 1)) | (right != right_children(left))
        ),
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
