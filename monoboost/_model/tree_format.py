"""Trees in a model file. Whatever passes these checks is safe for the kernels."""

from itertools import chain
from typing import Any

import numpy as np

from monoboost._core.grower import NODE
from monoboost._data.arrays import Array
from monoboost._model.json_values import array_from, exactly, numbers_from, numbers_to, record
from monoboost._model.trees import StoredTrees, right_children

KEYS = ("feature", "threshold", "default_left", "left", "right", "value", "gain", "cover")


def write_tree(nodes: Array) -> dict[str, Any]:
    """Return one tree as parallel lists."""
    return {
        "feature": nodes["feature"].tolist(),
        "threshold": numbers_to(nodes["threshold"].tolist()),
        "default_left": (nodes["default_left"] != 0).tolist(),
        "left": nodes["left"].tolist(),
        "right": right_children(nodes["left"]).tolist(),
        "value": nodes["value"].tolist(),
        "gain": numbers_to(nodes["gain"].tolist()),
        "cover": numbers_to(nodes["cover"].tolist()),
    }


def read_trees(trees: Any, n_features: int) -> StoredTrees:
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
    nodes.flags.writeable = False
    stored = StoredTrees(nodes, np.cumsum([0, *sizes], dtype=np.int64))
    _check_nodes(stored, right, n_features)
    return stored


def _size(tree: Any, where: str) -> int:
    record(tree, KEYS, where)
    sizes = {len(exactly(list, tree[key], f"{where}.{key}")) for key in KEYS}
    if len(sizes) > 1 or 0 in sizes:
        raise ValueError(f"the arrays of {where} must be equally long, and not empty")
    return sizes.pop()


def _check_nodes(trees: StoredTrees, right: Array, n_features: int) -> None:
    nodes, starts = trees.nodes, trees.starts
    tree = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    position = np.arange(len(nodes)) - starts[tree]
    left, feature = nodes["left"].astype(np.int64), nodes["feature"]
    split = left != -1
    seen = np.append(0, np.cumsum(split))
    rank = seen[:-1] - seen[starts[tree]]  # the splits before a node in its tree
    faults = {
        "has a feature that the model lacks": split & ((feature < 0) | (feature >= n_features)),
        "is a leaf, but has a feature": ~split & (feature != -1),
        "has children out of breadth-first order": (
            (split & (left != 2 * rank + 1)) | (right != right_children(left))
        ),
        "is no node's child": position > 2 * rank,
        "has a child outside the tree": split & (left + 1 >= np.diff(starts)[tree]),
        "has a negative gain or cover": (nodes["gain"] < 0) | (nodes["cover"] < 0),
    }
    for fault, found in faults.items():
        if found.any():
            first = found.argmax()
            raise ValueError(f"node {position[first]} of trees[{tree[first]}] {fault}")
