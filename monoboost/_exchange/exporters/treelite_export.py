"""A model for treelite, on the matrix that `Model.encode` gives."""

import math
from typing import Any, NamedTuple

import numpy as np

from monoboost._exchange.exporters.links import link_of, term_names
from monoboost._extras import extra
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.trees import Node

POSTPROCESSORS = {
    "identity": "identity",
    "sigmoid": "sigmoid",
    "exp": "exponential",
    "softmax": "softmax",
}
MAX_COPIES = 5_000_000  # nodes, beyond the model's own


class Reaching(NamedTuple):
    """The special codes of one feature that reach a node, and whether any other value does."""

    codes: tuple[float, ...]
    has_others: bool = True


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
    parts = extra("treelite.model_builder", "to_treelite")
    link = link_of(model, raw)
    bases = np.ravel(model.base_score).tolist()
    lacking = (
        [{"sort": "sorted quantiles", "ordinal": "ordinal link"}[link]]
        if link not in POSTPROCESSORS
        else []
    )
    lacking += [] if raw else [*term_names(model), *(["bounds"] if model.params.bounds else [])]
    if lacking:
        raise ValueError(
            f"treelite cannot express the model's {' or '.join(lacking)}. Pass raw=True for the "
            "trees' scores alone, and apply the rest to those."
        )
    count = len(bases) + len(model.trees)
    outputs = len(bases)
    classes = link == "softmax"
    served = [t % outputs for t in range(count)]
    first = [0] * count
    task = "kMultiClf" if classes else "kBinaryClf" if link == "sigmoid" else "kRegressor"
    shape = (1, [outputs]) if classes else (outputs, [1] * outputs)
    builder = parts.ModelBuilder(
        threshold_type="float64",
        leaf_output_type="float64",
        metadata=parts.Metadata(model.n_features, task, False, *shape, (1, 1)),
        tree_annotation=parts.TreeAnnotation(
            count, *((first, served) if classes else (served, first))
        ),
        postprocessor=parts.PostProcessorFunc(POSTPROCESSORS[link]),
        base_scores=[0.0] * outputs,  # treelite adds these last, so ours go first as trees
    )
    writer = _Writer(builder, model)
    for base in bases:
        writer.write((Node(True, base, -1, 0, False, -1, -1, 0, 0),))
    for tree in model.trees:
        writer.write(tree.nodes)
    return builder.commit()


class _Writer:
    """Treelite's sets hold only small whole numbers, and take in the fractions above them.

    So a special code that a threshold would send the wrong way gets a test for equality before the
    split, with a copy of the subtree that it goes to.
    """

    def __init__(self, builder: Any, model: Model) -> None:
        self._builder = builder
        self._schema = model._state.schema
        self._room = MAX_COPIES + len(model._state.trees.nodes)
        self._waiting: list[tuple[Node, dict[int, Reaching]]] = []

    def write(self, nodes: tuple[Node, ...]) -> None:
        """Add one tree."""
        builder = self._builder
        self._waiting = [(nodes[0], {})]
        builder.start_tree()
        for key, (node, reaching) in enumerate(self._waiting):
            while (child := self._only_child(node, reaching)) is not None:
                node = nodes[child]
            builder.start_node(key)
            if node.leaf:
                builder.leaf(node.value)
            else:
                self._write_split(node, nodes[node.left], nodes[node.right], reaching)
            builder.sum_hess(node.cover)
            builder.end_node()
            self._room -= 1
            if self._room < 0:
                raise ValueError(
                    "treelite has no split for special codes, and these take too many copies of "
                    "the trees. Use to_onnx or to_sql, or train with a smaller max_depth."
                )
        builder.end_tree()

    def _reaching(self, node: Node, reaching: dict[int, Reaching]) -> Reaching:
        return reaching.get(node.feature, Reaching(self._schema.features[node.feature].special))

    def _only_child(self, node: Node, reaching: dict[int, Reaching]) -> int | None:
        """Return the child of a split that all its inputs go to, if there is such a one."""
        if node.leaf or not self._schema.features[node.feature].special:
            return None
        codes, has_others = self._reaching(node, reaching)
        if not has_others:
            return node.left if codes[0] in _codes_left(node) else node.right
        if node.members and not node.default_left and set(codes).isdisjoint(node.members):
            return node.right
        return None

    def _write_split(
        self, node: Node, left: Node, right: Node, reaching: dict[int, Reaching]
    ) -> None:
        first = len(self._waiting)
        keys = {"left_child_key": first, "right_child_key": first + 1}
        if node.members and not self._schema.features[node.feature].special:
            members = {"category_list": list(node.members), "category_list_right_child": False}
            self._builder.categorical_test(
                node.feature, default_left=node.default_left, **members, **keys
            )
            self._waiting += [(left, reaching), (right, reaching)]
            return
        codes = self._reaching(node, reaching).codes
        below = tuple(code for code in codes if not node.members and code <= node.threshold)
        above = tuple(code for code in codes if code not in below)
        exceptions = [code for code in codes if (code in below) != (code in _codes_left(node))]
        if exceptions:
            test = "==", exceptions[0], False
            others = tuple(code for code in codes if code != exceptions[0])
            sides = (node, Reaching((exceptions[0],), has_others=False)), (node, Reaching(others))
        elif node.members:  # only missing goes left
            test = "<=", math.inf, False
            sides = (right, Reaching(codes)), (left, Reaching(()))
        else:
            test = "<=", node.threshold, node.default_left
            sides = (left, Reaching(below)), (right, Reaching(above))
        operator, threshold, default_left = test
        self._builder.numerical_test(
            node.feature, threshold, default_left=default_left, opname=operator, **keys
        )
        self._waiting += [(child, reaching | {node.feature: side}) for child, side in sides]


def _codes_left(node: Node) -> tuple[float, ...]:
    return node.members or node.special_left or ()
