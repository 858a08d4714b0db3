"""A model for treelite, on the matrix that `Model.encode` gives."""

import math
from typing import Any, NamedTuple

import numpy as np

from monoboost._exchange.links import link_of, term_names
from monoboost._extras import extra
from monoboost._model.model import Model, as_model
from monoboost._model.trees import Node

POSTPROCESSORS = {
    "identity": "identity",
    "sigmoid": "sigmoid",
    "exp": "exponential",
    "softmax": "softmax",
}
MOST_COPIES = 5_000_000  # nodes, beyond the model's own


class Span(NamedTuple):
    """The values of one feature that reach a node."""

    low: float = -math.inf
    high: float = math.inf
    missing: bool = True


def to_treelite(model: Any, *, raw: bool = False) -> Any:
    """Return a `treelite.Model` with the same raw scores, bit for bit. It takes `model.encode(X)`.

    Args:
        model: A Model or a fitted estimator.
        raw: Give the trees' scores alone: no link, bounds, offset or exposure. Without it, what
            treelite cannot express is refused.
    """
    model, parts = as_model(model), extra("treelite.model_builder", "to_treelite")
    link, bases = link_of(model, raw), np.ravel(model.base_score).tolist()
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
    count, outputs, classes = len(bases) + len(model.trees), len(bases), link == "softmax"
    served, first = [t % outputs for t in range(count)], [0] * count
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

    So a set of special codes becomes thresholds on both sides of each, with copies of the subtrees.
    """

    def __init__(self, builder: Any, model: Model) -> None:
        self._builder, self._schema = builder, model._contents.schema
        self._room = MOST_COPIES + len(model._contents.trees.nodes)

    def write(self, nodes: tuple[Node, ...]) -> None:
        """Add one tree."""
        builder, waiting = self._builder, [(nodes[0], dict[int, Span]())]
        builder.start_tree()
        for key, (node, spans) in enumerate(waiting):
            while (child := self._only_child(node, spans)) is not None:
                node = nodes[child]
            builder.start_node(key)
            keys = {"left_child_key": len(waiting), "right_child_key": len(waiting) + 1}
            if node.leaf:
                builder.leaf(node.value)
            elif node.members and not self._schema.features[node.feature].special:
                members = {"category_list": list(node.members), "category_list_right_child": False}
                builder.categorical_test(
                    node.feature, default_left=node.default_left, **members, **keys
                )
                waiting += [(nodes[node.left], spans), (nodes[node.right], spans)]
            else:
                cut, default_left, halves = _cut(node, spans.get(node.feature, Span()))
                builder.numerical_test(
                    node.feature, cut, default_left=default_left, opname="<=", **keys
                )
                after = (node, node) if node.members else (nodes[node.left], nodes[node.right])
                waiting += [
                    (own, spans | {node.feature: half})
                    for own, half in zip(after, halves, strict=True)
                ]
            builder.sum_hess(node.cover)
            builder.end_node()
            self._room -= 1
            if self._room < 0:
                raise ValueError(
                    "treelite has no split for special codes, and these take too many thresholds"
                )
        builder.end_tree()

    def _only_child(self, node: Node, spans: dict[int, Span]) -> int | None:
        """Return the child of a split that all its inputs go to, if there is such a one."""
        if node.leaf or (node.members and not self._schema.features[node.feature].special):
            return None
        low, high, missing = spans.get(node.feature, Span())
        sides = {node.default_left} if missing else set()
        if low <= high and node.members:
            inside = any(low <= code <= high for code in node.members)
            sides |= {inside} if low == high or not inside else {True, False}
        elif low <= high:
            sides |= {low <= node.threshold, high <= node.threshold}
        return None if len(sides) > 1 else node.left if True in sides else node.right


def _cut(node: Node, span: Span) -> tuple[float, bool, tuple[Span, Span]]:
    """Return this split's threshold or its next one, the way for missing, and both sides."""
    cut, default_left = node.threshold, node.default_left
    if node.members:
        code = next((own for own in node.members if span.low <= own <= span.high), math.inf)
        if span.low < code < math.inf:
            cut = math.nextafter(code, -math.inf)
            default_left = not node.default_left
        else:
            cut = code
            default_left = node.default_left and code < span.high
    above = math.nextafter(cut, math.inf) if cut < math.inf else math.nan
    left = Span(span.low, min(cut, span.high), span.missing and default_left)
    right = Span(
        span.low if span.low > above else above, span.high, span.missing and not default_left
    )
    return cut, default_left, (left, right)
