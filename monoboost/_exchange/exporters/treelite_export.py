"""A model for treelite, on the matrix that `Model.encode` gives."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from monoboost._exchange.exporters.links import link_of, term_names
from monoboost._extras import extra
from monoboost._losses.links import LinkName
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.trees import Node

POSTPROCESSORS = {
    "identity": "identity",
    "sigmoid": "sigmoid",
    "exp": "exponential",
    "softmax": "softmax",
}
TASKS = {"softmax": "kMultiClf", "sigmoid": "kBinaryClf"}  # any other link is a "kRegressor"
UNSUPPORTED_LINKS = {"sort": "sorted quantiles", "ordinal": "ordinal link"}
MAX_COPIES = 5_000_000  # nodes, beyond the model's own


class ReachingValues(NamedTuple):
    """The special codes of one feature that reach a node, and whether any other value does."""

    codes: tuple[float, ...]
    has_others: bool = True


Reaching: TypeAlias = dict[int, ReachingValues]  # by feature; all values of an absent one do


def to_treelite(model: ModelLike, *, raw: bool = False) -> Any:
    """Return a `treelite.Model` with the same raw scores, bit for bit. It takes `model.encode(X)`.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    raw
        Give the trees' scores alone: no link, bounds, offset or exposure. Without it, what treelite
        cannot express is refused.

    Returns
    -------
    treelite.Model
        The same trees.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> mb.to_treelite(model).num_feature
    2
    """
    model = as_model(model)
    api = extra("treelite.model_builder", "to_treelite")
    link = link_of(model, raw)
    if not raw:
        _refuse_unsupported(model, link)
    builder = _new_builder(api, model, link)
    writer = _TreeWriter(builder, model)
    # Treelite adds its base scores last, which would round otherwise. So ours go first, as trees.
    for base in np.ravel(model.base_score).tolist():
        writer.write((_lone_leaf(base),))
    for tree in model.trees:
        writer.write(tree.nodes)
    return builder.commit()


def _refuse_unsupported(model: Model, link: LinkName) -> None:
    unsupported = []
    if link in UNSUPPORTED_LINKS:
        unsupported.append(UNSUPPORTED_LINKS[link])
    unsupported.extend(term_names(model))
    if model.params.bounds:
        unsupported.append("bounds")
    if unsupported:
        raise ValueError(
            f"treelite cannot express the model's {' or '.join(unsupported)}. Pass raw=True for "
            "the trees' scores alone, and apply the rest to those."
        )


def _new_builder(api: Any, model: Model, link: LinkName) -> Any:
    """Return a ModelBuilder that expects a tree for each base score, and then the model's."""
    n_outputs = np.size(model.base_score)
    n_trees = n_outputs + len(model.trees)
    output_of_tree = [t % n_outputs for t in range(n_trees)]
    # Treelite has targets, each with classes. Softmax is one target with a class for each output.
    # Otherwise each output is a target with one class.
    if link == "softmax":
        classes_per_target = [n_outputs]
        annotation = api.TreeAnnotation(n_trees, target_id=[0] * n_trees, class_id=output_of_tree)
    else:
        classes_per_target = [1] * n_outputs
        annotation = api.TreeAnnotation(n_trees, target_id=output_of_tree, class_id=[0] * n_trees)
    metadata = api.Metadata(
        num_feature=model.n_features,
        task_type=TASKS.get(link, "kRegressor"),
        average_tree_output=False,
        num_target=len(classes_per_target),
        num_class=classes_per_target,
        leaf_vector_shape=(1, 1),
    )
    return api.ModelBuilder(
        threshold_type="float64",
        leaf_output_type="float64",
        metadata=metadata,
        tree_annotation=annotation,
        postprocessor=api.PostProcessorFunc(POSTPROCESSORS[link]),
        base_scores=[0.0] * n_outputs,
    )


def _lone_leaf(value: float) -> Node:
    return Node(
        leaf=True,
        value=value,
        feature=-1,
        threshold=0,
        default_left=False,
        left=-1,
        right=-1,
        gain=0,
        cover=0,
    )


class _TreeWriter:
    """Adds trees to a treelite ModelBuilder.

    Treelite's sets hold only small whole numbers, and take in the fractions above them. So a
    special code that a threshold would send the wrong way gets a test for equality before the
    split, with a copy of the subtree that it goes to.
    """

    def __init__(self, builder: Any, model: Model) -> None:
        self._builder = builder
        self._features = model._state.schema.features
        self._nodes_left = MAX_COPIES + len(model._state.trees.nodes)
        # The current tree's nodes, breadth first. A node's position here is its key in treelite.
        self._queue: list[tuple[Node, Reaching]] = []

    def write(self, nodes: tuple[Node, ...]) -> None:
        """Add one tree."""
        builder = self._builder
        self._queue = [(nodes[0], {})]
        builder.start_tree()
        for key, (node, reaching) in enumerate(self._queue):  # each split appends its children
            while (child := self._only_child(node, reaching)) is not None:
                node = nodes[child]
            builder.start_node(key)
            if node.leaf:
                builder.leaf(node.value)
            elif node.members and not self._features[node.feature].special:
                self._write_set_split(node, nodes, reaching)
            else:
                self._write_numeric_split(node, nodes, reaching)
            builder.sum_hess(node.cover)
            builder.end_node()
            self._nodes_left -= 1
            if self._nodes_left < 0:
                raise ValueError(
                    "treelite has no split for special codes, and these take too many copies of "
                    "the trees. Use to_onnx or to_sql, or train with a smaller max_depth."
                )
        builder.end_tree()

    def _values_at(self, node: Node, reaching: Reaching) -> ReachingValues:
        """Return the values of a split's own feature that reach it."""
        all_values = ReachingValues(self._features[node.feature].special)
        return reaching.get(node.feature, all_values)

    def _only_child(self, node: Node, reaching: Reaching) -> int | None:
        """Return the child of a split that all its inputs go to, if there is such a one."""
        if node.leaf or not self._features[node.feature].special:
            return None
        codes, has_others = self._values_at(node, reaching)
        if not has_others:  # this is the copy for a single code
            return node.left if codes[0] in _codes_left(node) else node.right
        if node.members and not node.default_left and set(codes).isdisjoint(node.members):
            return node.right
        return None

    def _enqueue(self, left: tuple[Node, Reaching], right: tuple[Node, Reaching]) -> dict[str, int]:
        """Queue a split's children, and return their keys as the builder's arguments."""
        left_key = len(self._queue)
        self._queue += [left, right]
        return {"left_child_key": left_key, "right_child_key": left_key + 1}

    def _write_set_split(self, node: Node, nodes: tuple[Node, ...], reaching: Reaching) -> None:
        """Write a split on a category's levels, which treelite's sets can hold."""
        keys = self._enqueue((nodes[node.left], reaching), (nodes[node.right], reaching))
        self._builder.categorical_test(
            node.feature,
            default_left=node.default_left,
            category_list=list(node.members or ()),
            category_list_right_child=False,
            **keys,
        )

    def _write_numeric_split(self, node: Node, nodes: tuple[Node, ...], reaching: Reaching) -> None:
        """Write a split on a number, or first a test for a special code that it would misroute."""

        def child(target: Node, values: ReachingValues) -> tuple[Node, Reaching]:
            return target, reaching | {node.feature: values}

        def write_test(
            operator: str, threshold: float, keys: dict[str, int], default_left: bool = False
        ) -> None:
            self._builder.numerical_test(
                node.feature, threshold, default_left=default_left, opname=operator, **keys
            )

        codes = self._values_at(node, reaching).codes
        below = tuple(code for code in codes if not node.members and code <= node.threshold)
        above = tuple(code for code in codes if code not in below)
        misrouted = [code for code in codes if (code in below) != (code in _codes_left(node))]
        if misrouted:
            # Set one such code apart. This same split is then written again on both sides.
            others = tuple(code for code in codes if code != misrouted[0])
            equal = child(node, ReachingValues((misrouted[0],), has_others=False))
            unequal = child(node, ReachingValues(others))
            write_test("==", misrouted[0], self._enqueue(equal, unequal))
        elif node.members:
            # The members have all been set apart, so only missing is still to go left.
            present = child(nodes[node.right], ReachingValues(codes))
            missing = child(nodes[node.left], ReachingValues(()))
            write_test("<=", math.inf, self._enqueue(present, missing))
        else:
            left = child(nodes[node.left], ReachingValues(below))
            right = child(nodes[node.right], ReachingValues(above))
            write_test("<=", node.threshold, self._enqueue(left, right), node.default_left)


def _codes_left(node: Node) -> tuple[float, ...]:
    """Return the special codes that go left at a split of either kind."""
    return node.members or node.special_left or ()
