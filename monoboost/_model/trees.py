"""Trees as people read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monoboost._core.tree.packed_tree import PackedTree
from monoboost._core.tree.stored import members_by_node, right_children
from monoboost._data.features.schema import Schema
from monoboost._data.input.values import number_label


@dataclass(frozen=True, slots=True)
class Node:
    """One node. A split sends a row left if its feature is at most the threshold.

    A set split sends a row left if its feature is one of the `members`. A special code is never
    compared with a threshold: it goes left if it is in `special_left`.

    Attributes
    ----------
    leaf
        Whether this is a leaf.
    value
        What a leaf adds to the raw score, the learning rate included. 0 in a split.
    feature
        The position of the split's feature. -1 in a leaf.
    threshold
        +inf in a split of present against missing. 0 in a leaf or a set split.
    default_left
        Whether a missing value goes left.
    left
        The position of the left child among the tree's nodes. -1 in a leaf.
    right
        The position of the right child. -1 in a leaf.
    gain
        The fall in training loss from this split. 0 in a leaf.
    cover
        The weighted hessian of the training rows that reached this node. It is an estimate if the
        tree grew on a working set.
    members
        The codes of the levels, or the special codes, that go left at a set split. None in any
        other node.
    special_left
        The special codes that go left at a threshold split. None if none does.

    Examples
    --------
    >>> import monoboost as mb
    >>> model = mb.train([[1], [3]], [0, 10], mb.Params(learning_rate=1, reg_lambda=0))
    >>> root = model.trees[0].nodes[0]
    >>> root.feature, root.threshold
    (0, 2.0)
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
    special_left: tuple[float, ...] | None = None


class Tree:
    """One tree of a model. `print` shows it as nested conditions.

    Examples
    --------
    >>> import monoboost as mb
    >>> model = mb.train([[1], [3]], [0, 10], mb.Params(learning_rate=1, reg_lambda=0))
    >>> print(model.trees[0])
    all rows  (cover 2)
      x[0] <= 2.0 or missing: -5  (cover 1)
      x[0] > 2.0: +5  (cover 1)
    """

    def __init__(self, packed: PackedTree, schema: Schema) -> None:
        self._packed = packed
        self._stored = packed.nodes
        self._schema = schema

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes, breadth first from the root."""
        return self._nodes

    @cached_property
    def _nodes(self) -> tuple[Node, ...]:
        stored = self._stored
        left = stored["left"]
        # In the order of Node's fields.
        columns = [
            left < 0,
            stored["value"],
            stored["feature"],
            stored["threshold"],
            stored["default_left"] != 0,
            left,
            right_children(left),
            stored["gain"],
            stored["cover"],
        ]
        lists = [column.tolist() for column in columns]
        return tuple(map(Node, *lists, *members_by_node(self._packed)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.nodes == other.nodes

    def __hash__(self) -> int:
        return hash(self.nodes)

    def __repr__(self) -> str:
        return f"<Tree, {len(self._stored) // 2 + 1} leaves>"

    def __str__(self) -> str:
        lines = []
        waiting = [(0, 0, "all rows")]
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
        """Return what holds of the rows that go left, and of those that go right."""
        names = self._schema.names
        feature = self._schema.features[node.feature]
        name = f"x[{node.feature}]" if names is None else names[node.feature]
        splits_off_missing = node.threshold == np.inf and not node.default_left
        if splits_off_missing and not feature.special:
            return f"{name} present", f"{name} missing"
        if splits_off_missing:
            left = f"{name} ordinary"
            right = f"{name} missing"
        elif node.members is not None:
            shown = [feature.levels[int(m)] if feature.levels else m for m in node.members]
            left = f"{name} in {shown}"
            right = f"{name} not in {shown}"
        else:
            limit: object = float(f"{node.threshold:.{digits}g}")
            if feature.levels and 0 <= node.threshold < len(feature.levels):
                limit = feature.levels[int(node.threshold)]
            elif feature.kind in ("date", "instant") and abs(node.threshold) < 1e12:
                limit = number_label(feature.kind, node.threshold)
            left = f"{name} <= {limit!r}"
            right = f"{name} > {limit!r}"
        if node.members is None:
            going_left = node.special_left or ()
            going_right = [code for code in feature.special if code not in going_left]
            left += _codes("or in", going_left)
            right += _codes("or in", going_right)
            if splits_off_missing:
                return left, right
            # Read as a number, such a code would seem to meet the other side's condition too.
            left += _codes("but not in", [code for code in going_right if code <= node.threshold])
            right += _codes("but not in", [code for code in going_left if code > node.threshold])
        if node.default_left:
            return f"{left} or missing", right
        return left, f"{right} or missing"


def _codes(joiner: str, special: Sequence[float]) -> str:
    """Return the words that add some special codes to a condition, or take them from it."""
    shown = ", ".join(f"{code:.15g}" for code in special)
    return f" {joiner} [{shown}]" if special else ""
