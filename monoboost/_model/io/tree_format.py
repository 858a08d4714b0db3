"""Trees in a model file."""

from itertools import chain
from typing import Any

import numpy as np

from monoboost._core.tree.packed_tree import PackedTree
from monoboost._core.tree.stored import StoredTrees, members_by_node, right_children
from monoboost._core.tree.tree_lists import tree_from_lists
from monoboost._model.io.json_values import exactly, numbers_from, numbers_to, record

KEYS = ("feature", "threshold", "default_left", "left", "right", "value", "gain", "cover")
LISTS = ("members", "special_left")  # as members_by_node returns them; a tree may lack either
NO_MEMBERS = np.empty(0)


def write_tree(tree: PackedTree) -> dict[str, Any]:
    """Return a tree as parallel lists, with an entry for each node."""
    nodes = tree.nodes
    derived = {"default_left": nodes["default_left"] != 0, "right": right_children(nodes["left"])}
    lists: dict[str, Any] = {}
    for key in KEYS:
        column = derived[key] if key in derived else nodes[key]
        lists[key] = numbers_to(column.tolist())
    if len(tree.members):
        for key, by_node in zip(LISTS, members_by_node(tree), strict=True):
            if any(by_node):
                lists[key] = by_node
    return lists


def read_trees(saved: Any) -> StoredTrees:
    """Return the trees of a file. Only the types and lengths of their lists are checked here."""
    trees = []
    for position, lists in enumerate(exactly(list, saved, "trees")):
        try:
            trees.append(_read_tree(lists))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"trees[{position}]: {error}") from error
    return StoredTrees.join(trees)


def _read_tree(lists: Any) -> PackedTree:
    optional_keys = exactly(dict, lists, "it").keys() & set(LISTS)
    record(lists, (*KEYS, *optional_keys), "it")
    sizes = {len(exactly(list, values, key)) for key, values in lists.items()}
    count = sizes.pop()
    if sizes or not count:
        raise ValueError("its arrays must be equally long, and not empty")
    if not optional_keys:
        return tree_from_lists(lists, count, NO_MEMBERS)
    of_sets, of_thresholds = (lists.get(key, [None] * count) for key in LISTS)
    if [] in of_sets:
        raise ValueError("a set split has no members")
    by_node = []
    for members, special_left in zip(of_sets, of_thresholds, strict=True):
        if members is None:
            by_node.append([] if special_left is None else exactly(list, special_left, LISTS[1]))
        elif special_left is None:
            by_node.append(exactly(list, members, "members"))
        else:
            raise ValueError("a node has both members and special_left")
    values = numbers_from(list(chain.from_iterable(by_node)), "members")
    tree = tree_from_lists(lists, count, values)
    tree.nodes["n_members"] = list(map(len, by_node))
    tree.nodes["is_set"] = [members is not None for members in of_sets]
    return tree
