"""Trees as a model stores them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TypeAlias

import numpy as np

from monoboost._core.tree.packed_tree import NODE, PackedTree
from monoboost._typing import Array

Members: TypeAlias = tuple[float, ...] | None


def right_children(left: Array) -> Array:
    """Return each node's right child: siblings are neighbours."""
    return np.where(left < 0, -1, left + 1)


def members_by_node(tree: PackedTree) -> tuple[list[Members], list[Members]]:
    """Return the levels or special codes that each node sends left, with whole numbers as int.

    The first list has those of the set splits, and the second those of the threshold splits.
    """
    values = (int(value) if value.is_integer() else value for value in tree.members.tolist())
    of_sets: list[Members] = []
    of_thresholds: list[Members] = []
    nodes = tree.nodes
    for count, is_set in zip(nodes["n_members"].tolist(), nodes["is_set"].tolist(), strict=True):
        members = tuple(islice(values, count)) or None
        of_sets.append(members if is_set else None)
        of_thresholds.append(None if is_set else members)
    return of_sets, of_thresholds


@dataclass(frozen=True, eq=False)
class StoredTrees:
    """Every tree's nodes end to end; tree t is nodes[starts[t]:starts[t + 1]]."""

    nodes: Array
    starts: Array
    members: Array  # the levels or special codes that each split sends left, end to end

    @classmethod
    def join(cls, trees: Sequence[PackedTree]) -> "StoredTrees":
        """Store these trees."""
        nodes = np.frombuffer(b"".join([tree.nodes.view(np.uint8).data for tree in trees]), NODE)
        starts = np.cumsum([0, *(len(tree.nodes) for tree in trees)], dtype=np.int64)
        return cls(nodes, starts, np.concatenate([[], *(tree.members for tree in trees)]))

    def tree_of(self) -> Array:
        """Return the position of each node's tree."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def thresholds(self, feature: int) -> Array:
        """Return the threshold of each split on a feature, other than those by a set."""
        nodes = self.nodes
        return np.array(nodes["threshold"][(nodes["feature"] == feature) & (nodes["is_set"] == 0)])

    def with_members(self, at: Array, added: Array) -> "StoredTrees":
        """Return the trees with more members: the node at[i] also sends added[i] left."""
        owners = np.repeat(np.arange(len(self.nodes)), self.nodes["n_members"])
        owners = np.concatenate([owners, at])
        members = np.concatenate([self.members, added])
        nodes = self.nodes.copy()
        nodes["n_members"] = np.bincount(owners, minlength=len(nodes))
        return StoredTrees(nodes, self.starts, members[np.lexsort((members, owners))])

    def with_special_codes(self, codes: Mapping[int, Sequence[float]]) -> "StoredTrees":
        """Return trees that predict the same once these numbers are special codes, by feature.

        Each threshold split then lists the codes that its comparison used to send left.
        """
        trees = self
        for feature, values in codes.items():
            nodes = trees.nodes
            splits = np.flatnonzero((nodes["feature"] == feature) & (nodes["is_set"] == 0))
            split, code = np.nonzero(nodes["threshold"][splits, None] >= np.array(values))
            trees = trees.with_members(splits[split], np.array(values)[code])
        return trees

    def with_new_levels(self, feature: int, codes: range) -> "StoredTrees":
        """Return trees that send a category's new levels with missing, as when they were unseen."""
        nodes = self.nodes
        splits = np.flatnonzero((nodes["feature"] == feature) & (nodes["default_left"] != 0))
        return self.with_members(np.repeat(splits, len(codes)), np.tile(codes, len(splits)))

    def split(self) -> list[PackedTree]:
        """Return each tree."""
        firsts = np.append(0, self.nodes["n_members"].cumsum(dtype=np.int64))[self.starts]
        return [
            PackedTree(self.nodes[start:stop], self.members[first:last])
            for (start, first), (stop, last) in pairwise(
                zip(self.starts.tolist(), firsts.tolist(), strict=True)
            )
        ]
