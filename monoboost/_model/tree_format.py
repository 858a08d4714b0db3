"""Trees in a model file."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import orjson

from monoboost._core.tree import PackedTree
from monoboost._core.tree_lists import tree_from_lists
from monoboost._data.arrays import Array
from monoboost._data.schema import Schema
from monoboost._model.json_values import exactly, numbers_from, numbers_to, record, written
from monoboost._model.stored import StoredTrees, members_by_node, right_children
from monoboost._model.tree_checks import refuse_unsound_trees
from monoboost._strict_json import Unparsed

KEYS = ("feature", "threshold", "default_left", "left", "right", "value", "gain", "cover")
NO_MEMBERS = np.empty(0)


def write_trees(trees: StoredTrees) -> Iterator[bytes]:
    """Yield the text of each tree, and the commas between them."""
    nodes, starts = trees.nodes, trees.starts.tolist()
    derived = {"default_left": nodes["default_left"] != 0, "right": right_children(nodes["left"])}
    columns = {key: derived[key] if key in derived else nodes[key].copy() for key in KEYS}
    unusual = {key: _unusual(trees, own) for key, own in columns.items() if own.dtype == float}
    for t, tree in enumerate(trees.split()):
        lists: dict[str, Any] = {
            key: own[starts[t] : starts[t + 1]] for key, own in columns.items()
        }
        for key, by_tree in unusual.items():
            if t in by_tree:
                lists[key] = lists[key].tolist()
                for node, text in by_tree[t]:
                    lists[key][node] = text
        if len(tree.members):
            lists["members"] = orjson.Fragment(written(members_by_node(tree)))
        yield b"," * (t > 0)
        yield orjson.dumps(lists, option=orjson.OPT_SERIALIZE_NUMPY)


def _unusual(trees: StoredTrees, numbers: Array) -> dict[int, list[tuple[int, orjson.Fragment]]]:
    """Return, by tree, the node and the text of each number that is infinite or has an exponent.

    Python spells these, since orjson's spelling of an exponent has changed between its releases.
    """
    sizes = abs(numbers)
    found = np.flatnonzero((sizes >= 1e16) | ((sizes < 1e-4) & (sizes > 0)))
    owners = trees.starts.searchsorted(found, "right") - 1
    texts = written(numbers_to(numbers[found].tolist()))[1:-1].split(",")
    by_tree: dict[int, list[tuple[int, orjson.Fragment]]] = {}
    nodes = (found - trees.starts[owners]).tolist()
    for tree, node, text in zip(owners.tolist(), nodes, texts, strict=False):
        by_tree.setdefault(tree, []).append((node, orjson.Fragment(text)))
    return by_tree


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
    record(lists, (*KEYS, *exactly(dict, lists, "it").keys() & {"members"}), "it")
    sizes = {len(exactly(list, values, key)) for key, values in lists.items()}
    count = sizes.pop()
    if sizes or not count:
        raise ValueError("its arrays must be equally long, and not empty")
    if "members" not in lists:
        return tree_from_lists(lists, count, NO_MEMBERS)
    sets = lists["members"]
    counts = [0 if own is None else len(exactly(list, own, "members")) for own in sets]
    if [] in sets:
        raise ValueError("a set split has no members")
    members = numbers_from(list(chain.from_iterable(filter(None, sets))), "members")
    tree = tree_from_lists(lists, count, members)
    tree.nodes["n_members"] = counts
    return tree
