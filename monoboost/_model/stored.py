"""Trees as a model stores them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from monoboost._core.tree import NODE, PackedTree
from monoboost._data.arrays import Array


def right_children(left: Array) -> Array:
    """Return each node's right child: siblings are neighbours."""
    return np.where(left < 0, -1, left + 1)


def members_by_node(tree: PackedTree) -> list[tuple[float, ...] | None]:
    """Return each node's members, with whole numbers as int."""
    values = (int(value) if value.is_integer() else value for value in tree.members.tolist())
    return [tuple(islice(values, count)) or None for count in tree.nodes["n_members"].tolist()]


@dataclass(frozen=True, eq=False)
class StoredTrees:
    """Every tree's nodes end to end; tree t is nodes[starts[t]:starts[t + 1]]."""

    nodes: Array
    starts: Array
    members: Array  # of every set split, end to end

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
        return np.array(
            nodes["threshold"][(nodes["feature"] == feature) & (nodes["n_members"] == 0)]
        )

    def split(self) -> list[PackedTree]:
        """Return each tree."""
        firsts = np.append(0, self.nodes["n_members"].cumsum(dtype=np.int64))[self.starts]
        return [
            PackedTree(self.nodes[start:stop], self.members[first:last])
            for (start, first), (stop, last) in pairwise(
                zip(self.starts.tolist(), firsts.tolist(), strict=True)
            )
        ]
