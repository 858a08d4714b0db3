"""Trees: how a model stores them, and how people read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from monoboost._core.tree import NODE, PackedTree
from monoboost._data.arrays import Array
from monoboost._data.schema import Schema
from monoboost._data.values import number_label


@dataclass(frozen=True, slots=True)
class Node:
    """One node. A split sends a row left if its feature is at most the threshold.

    A set split sends a row left if its feature is one of the `members`.

    Attributes:
        leaf: Whether this is a leaf.
        value: What a leaf adds to the raw score, the learning rate included. 0 in a split.
        feature: The position of the split's feature. -1 in a leaf.
        threshold: +inf in a split of present against missing. 0 in a leaf or a set split.
        default_left: Whether a missing value goes left.
        left: The position of the left child among the tree's nodes. -1 in a leaf.
        right: The position of the right child. -1 in a leaf.
        gain: The fall in training loss from this split. 0 in a leaf.
        cover: The weighted hessian of the training rows that reached this node.
        members: The codes of the levels, or the special codes, that go left at a set split.
            None in any other node.
    """

    leaf: bool
    value: float
    feature: int
    threshold: float
    default_left: bool
    left: int
    right: int
    gain: float
    cover: float
    members: tuple[float, ...] | None = None


def right_children(left: Array) -> Array:
    """Return each node's right child: siblings are neighbours."""
    return np.where(left < 0, -1, left + 1)


def members_by_node(tree: PackedTree) -> list[tuple[float, ...] | None]:
    """Return each node's members, with whole numbers as int."""
    values = (int(value) if value.is_integer() else value for value in tree.members.tolist())
    return [tuple(islice(values, count)) or None for count in tree.nodes["n_members"].tolist()]


class Tree:
    """One tree of a model. `print` shows it as nested conditions."""

    def __init__(self, packed: PackedTree, schema: Schema) -> None:
        self._packed, self._stored, self._schema = packed, packed.nodes, schema

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes, breadth first from the root."""
        return self._nodes

    @cached_property
    def _nodes(self) -> tuple[Node, ...]:
        stored, left = self._stored, self._stored["left"]
        columns = (
            *(left < 0, stored["value"], stored["feature"], stored["threshold"]),
            *(stored["default_left"] != 0, left, right_children(left)),
            *(stored["gain"], stored["cover"]),
        )
        return tuple(
            map(Node, *(column.tolist() for column in columns), members_by_node(self._packed))
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.nodes == other.nodes

    def __hash__(self) -> int:
        return hash(self.nodes)

    def __repr__(self) -> str:
        return f"<Tree, {len(self._stored) // 2 + 1} leaves>"

    def __str__(self) -> str:
        lines, waiting = [], [(0, 0, "all rows")]
        while waiting:
            index, depth, condition = waiting.pop()
            node = self.nodes[index]
            outcome = f": {node.value:+.6g}" if node.leaf else ""
            lines.append(f"{'  ' * depth}{condition}{outcome}  (cover {node.cover:.6g})")
            if not node.leaf:
                left, right = self._conditions(node)
                waiting += [(node.right, depth + 1, right), (node.left, depth + 1, left)]
        return "\n".join(lines)

    def _conditions(self, node: Node, digits: int = 17) -> tuple[str, str]:
        names, feature = self._schema.names, self._schema.features[node.feature]
        name = f"x[{node.feature}]" if names is None else names[node.feature]
        if node.threshold == np.inf and not node.default_left:
            return f"{name} present", f"{name} missing"
        if node.members is not None:
            shown = [feature.levels[int(m)] if feature.levels else m for m in node.members]
            left, right = f"{name} in {shown}", f"{name} not in {shown}"
        else:
            limit: object = float(f"{node.threshold:.{digits}g}")
            if feature.levels and 0 <= node.threshold < len(feature.levels):
                limit = feature.levels[int(node.threshold)]
            elif feature.kind in ("date", "instant") and abs(node.threshold) < 1e12:
                limit = number_label(feature.kind, node.threshold)
            left, right = f"{name} <= {limit!r}", f"{name} > {limit!r}"
        return (f"{left} or missing", right) if node.default_left else (left, f"{right} or missing")


@dataclass(frozen=True, eq=False)
class StoredTrees:
    """Every tree's nodes end to end; tree t is nodes[starts[t]:starts[t + 1]]."""

    nodes: Array
    starts: Array
    members: Array  # of every set split, end to end

    @classmethod
    def join(cls, trees: Sequence[PackedTree]) -> "StoredTrees":
        """Store these trees."""
        nodes = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), NODE)
        starts = np.cumsum([0, *(len(tree.nodes) for tree in trees)], dtype=np.int64)
        return cls(nodes, starts, np.concatenate([tree.members for tree in trees]))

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
