"""Trees: how a model stores them, and how people read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monoboost._core.grower import NODE
from monoboost._data.arrays import Array


@dataclass(frozen=True, slots=True)
class Node:
    """One node. A split sends a row left if its feature is at most the threshold.

    Attributes:
        leaf: Whether this is a leaf.
        value: What a leaf adds to the raw score, the learning rate included. 0 in a split.
        feature: The position of the split's feature. -1 in a leaf.
        threshold: +inf in a split of present against missing. 0 in a leaf.
        default_left: Whether a missing value goes left.
        left: The position of the left child among the tree's nodes. -1 in a leaf.
        right: The position of the right child. -1 in a leaf.
        gain: The fall in training loss from this split. 0 in a leaf.
        cover: The weighted hessian of the training rows that reached this node.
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


def right_children(left: Array) -> Array:
    """Return each node's right child: siblings are neighbours."""
    return np.where(left < 0, -1, left + 1)


class Tree:
    """One tree of a model. `print` shows it as nested conditions."""

    def __init__(self, stored: Array, names: Sequence[str] | None) -> None:
        self._stored, self._names = stored, names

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
        return tuple(map(Node, *(column.tolist() for column in columns)))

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

    def _conditions(self, node: Node) -> tuple[str, str]:
        name = f"x[{node.feature}]" if self._names is None else self._names[node.feature]
        if node.threshold == np.inf and not node.default_left:
            return f"{name} present", f"{name} missing"
        left, right = f"{name} <= {node.threshold!r}", f"{name} > {node.threshold!r}"
        return (f"{left} or missing", right) if node.default_left else (left, f"{right} or missing")


@dataclass(frozen=True, eq=False)
class StoredTrees:
    """Every tree's nodes end to end; tree t is nodes[starts[t]:starts[t + 1]]."""

    nodes: Array
    starts: Array

    @classmethod
    def join(cls, trees: Sequence[Array]) -> "StoredTrees":
        """Store trees that are each an array of NODE."""
        nodes = np.frombuffer(b"".join(tree.tobytes() for tree in trees), NODE)
        return cls(nodes, np.cumsum([0, *map(len, trees)], dtype=np.int64))

    def split(self) -> list[Array]:
        """Return each tree's nodes."""
        return np.split(self.nodes, self.starts[1:])[:-1]
