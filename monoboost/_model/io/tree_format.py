"""Trees in a model file."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import orjson

from monoboost._core.tree.exponents import respelt
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._core.tree.stored import StoredTrees, members_by_node, right_children
from monoboost._core.tree.tree_lists import tree_from_lists
from monoboost._data.schema import Schema
from monoboost._model.io.json_values import exactly, numbers_from, numbers_to, record, written
from monoboost._model.tree_checks import refuse_unsound_trees
from monoboost._strict_json import Unparsed
from monoboost._typing import Array

KEYS = ("feature", "threshold", "default_left", "left", "right", "value", "gain", "cover")
LISTS = ("members", "special_left")  # as members_by_node returns them; a tree may lack either
NO_MEMBERS = np.empty(0)


def write_trees(trees: StoredTrees) -> Iterator[bytes]:
    """Yield the text of each tree, and the commas between them."""
    nodes = trees.nodes
    starts = trees.starts.tolist()
    derived = {"default_left": nodes["default_left"] != 0, "right": right_children(nodes["left"])}
    columns = {key: derived[key] if key in derived else nodes[key].copy() for key in KEYS}
    floats = {key: own for key, own in columns.items() if own.dtype == float}
    infinite = {key: _owners(trees, np.isinf(own)) for key, own in floats.items()}
    exponents = _owners(trees, np.any([_has_exponent(own) for own in floats.values()], axis=0))
    for t, tree in enumerate(trees.split()):
        lists: dict[str, Any] = {
            key: own[starts[t] : starts[t + 1]] for key, own in columns.items()
        }
        for key, owners in infinite.items():
            if t in owners:
                lists[key] = numbers_to(lists[key].tolist())
        if len(tree.members):
            for key, by_node in zip(LISTS, members_by_node(tree), strict=True):
                if any(by_node):
                    lists[key] = orjson.Fragment(written(by_node))
        text = orjson.dumps(lists, option=orjson.OPT_SERIALIZE_NUMPY)
        yield b"," * (t > 0)
        yield respelt(text) if t in exponents else text


def _has_exponent(numbers: Array) -> Array:
    """Mark the numbers that Python writes with an exponent."""
    sizes = abs(numbers)
    marked: Array = ((sizes > 0) & (sizes < 1e-4)) | ((sizes >= 1e16) & (sizes < np.inf))
    return marked


def _owners(trees: StoredTrees, marked: Array) -> set[int]:
    """Return the trees that have a marked node."""
    return set(np.flatnonzero(np.logical_or.reduceat(marked, trees.starts[:-1])).tolist())


def read_trees(trees: Any, schema: Schema) -> StoredTrees:
    """Return the trees of a file, checked."""

    def each() -> Iterator[PackedTree]:
        for t, tree in enumerate(exactly(list, trees, "trees")):
            try:
                yield _read_tree(tree.parse() if isinstance(tree, Unparsed) else tree)
            except ValueError as error:
                raise ValueError(f"trees[{t}]: {error}") from error

    stored = StoredTrees.join(list(each()))
    refuse_unsound_trees(stored, schema)
    return stored


def _read_tree(lists: Any) -> PackedTree:
    record(lists, (*KEYS, *exactly(dict, lists, "it").keys() & set(LISTS)), "it")
    sizes = {len(exactly(list, values, key)) for key, values in lists.items()}
    count = sizes.pop()
    if sizes or not count:
        raise ValueError("its arrays must be equally long, and not empty")
    if lists.keys().isdisjoint(LISTS):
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
