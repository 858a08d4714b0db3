"""A model as an ONNX graph, in double precision."""

import json
import math
from typing import Any

import numpy as np

from monoboost._core.tree.packed_tree import NODE, PackedTree
from monoboost._core.tree.stored import StoredTrees
from monoboost._data.features.schema import Schema
from monoboost._exchange.exporters.links import link_of, term_names
from monoboost._exchange.exporters.onnx_graph import ML, Graph
from monoboost._exchange.exporters.onnx_inputs import TreeInputs, missing_position
from monoboost._losses.links import LinkName
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.trees import Node, Tree

# The modes of TreeEnsemble's nodes, as ONNX names them.
BRANCH_LEQ = 0
BRANCH_MEMBER = 6
FAR_CUT = 1e300  # stands for infinity, as the cut point beyond the first or the last class


def to_onnx(model: ModelLike, raw: bool = False) -> Any:
    """Return an `onnx.ModelProto` whose one output has the shape of `predict`'s.

    A model with names has an input of shape (rows, 1) for each column: strings for text labels,
    and else doubles. One without has the double matrix "X". docs/exchange.md has the details.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    raw
        Give the raw score, as `predict` does.

    Returns
    -------
    onnx.ModelProto
        The graph.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> [column.name for column in mb.to_onnx(model).graph.input]
    ['income', 'debt']
    """
    model = as_model(model)
    link = link_of(model, raw)
    terms = term_names(model)
    graph = Graph([*(model.feature_names or ["X"]), *terms.values()])
    inputs = TreeInputs(graph, model._state.schema)
    attributes = _ensemble_attributes(model, inputs)  # first, since it adds the matrix's columns
    result = graph.apply(f"{ML}:TreeEnsemble", inputs.matrix(), **attributes)

    if "offset" in terms:
        n_offsets = 1
        if model.loss._task == "multiclass" and model.classes:
            n_offsets = len(model.classes)
        result = graph.apply("Add", result, graph.input(terms["offset"], n_offsets))
    result = _apply_link(graph, model, link, result)
    if "exposure" in terms:
        exposure = graph.input(terms["exposure"])
        if raw:
            result = graph.apply("Add", result, graph.apply("Log", exposure))
        else:
            result = graph.apply("Mul", result, exposure)
    if model.params.bounds and not raw:
        low, high = model.params.bounds
        if low is not None:
            result = graph.apply("Where", graph.apply("Less", result, low), low, result)
        if high is not None:
            result = graph.apply("Where", graph.apply("Greater", result, high), high, result)
    # A graph cannot raise, so a row that `predict` would refuse gives NaN.
    for is_refused in inputs.refusals:
        result = graph.apply("Where", is_refused, math.nan, result)

    name = "raw_score" if raw else "prediction"
    return graph.model(result, name, _output_width(model, link), _metadata(model))


def _output_width(model: Model, link: LinkName) -> int | None:
    """Return the number of columns of the output, or None if it is a vector."""
    if link == "ordinal":  # one raw score gives a probability for each class
        return len(model.classes or ())
    if isinstance(model.base_score, tuple):
        return len(model.base_score)
    return None


def _metadata(model: Model) -> dict[str, str]:
    metadata = {"monoboost_sha256": model.sha256}
    if model.classes:
        metadata["classes"] = json.dumps(model.classes)
    if model.positive is not None:
        metadata["positive"] = json.dumps(model.positive)
    return metadata


def _apply_link(graph: Graph, model: Model, link: LinkName, scores: str) -> str:
    """Add the operations that turn raw scores into predictions.

    TreeEnsemble's own post_transform is of no use: onnxruntime ignores or confuses it.
    """

    def probability_above(cuts: float | list[float]) -> str:
        """sigmoid(score - cut) = 1 / (1 + exp(cut - score))"""
        odds_against = graph.apply("Exp", graph.apply("Sub", cuts, scores))
        return graph.apply("Div", 1.0, graph.apply("Add", 1.0, odds_against))

    if link == "identity":
        return scores
    if link == "sigmoid":
        return probability_above(0.0)
    if link == "sort":  # the k smallest of k come sorted
        n_outputs = np.size(model.base_score)
        return graph.apply("TopK", scores, [n_outputs], outputs=2, largest=0)
    if link == "ordinal":  # P(y = k) = P(y >= k) - P(y > k)
        cuts = model.loss._link.cut_points
        at_or_above = probability_above([-FAR_CUT, *cuts])
        above = probability_above([*cuts, FAR_CUT])
        return graph.apply("Sub", at_or_above, above)
    return graph.apply(link.capitalize(), scores)  # Exp or Softmax


def _stump(value: float) -> PackedTree:
    """Return a tree of one split that adds the same value on both sides."""
    nodes = np.zeros(3, NODE)
    nodes["feature"] = [0, -1, -1]
    nodes["left"] = [1, -1, -1]
    nodes["value"] = [0, value, value]
    return PackedTree(nodes, np.empty(0))


def _exported_trees(model: Model) -> StoredTrees:
    """Return the trees, with stumps for what TreeEnsemble lacks: base scores and lone leaves."""
    trees = [_stump(base) for base in np.ravel(model.base_score).tolist()]
    for tree in model._state.trees.split():
        if len(tree.nodes) > 1:
            trees.append(tree)
        else:
            trees.append(_stump(tree.nodes["value"][0]))
    return StoredTrees.join(trees)


def _ensemble_attributes(model: Model, inputs: TreeInputs) -> dict[str, Any]:
    """Return the attributes of TreeEnsemble. Its "true" child is the left one."""
    schema = model._state.schema
    n_outputs = np.size(model.base_score)
    trees = _exported_trees(model)
    nodes = trees.nodes
    tree_of = trees.tree_of()

    # TreeEnsemble lists the splits of all the trees apart from the leaves, and numbers each list.
    is_split = nodes["left"] >= 0
    is_leaf = ~is_split
    ids = np.where(is_split, is_split.cumsum(), is_leaf.cumsum()) - 1
    left = (trees.starts[tree_of] + nodes["left"])[is_split]
    right = left + 1
    is_set = nodes["is_set"][is_split] != 0

    columns = []
    thresholds = []
    members = []
    for tree in trees.split():
        for node in Tree(tree, schema).nodes:
            if node.leaf:
                continue
            column, threshold = inputs.column_and_threshold(node)
            columns.append(column)
            thresholds.append(threshold)
            if node.members:
                members += _membership_values(node, schema)

    # In a set split, missing is a member like any other.
    missing_goes_left = nodes["default_left"][is_split] * ~is_set
    return {
        "n_targets": n_outputs,
        "tree_roots": ids[trees.starts[:-1]].tolist(),
        "nodes_featureids": columns,
        "nodes_modes": np.where(is_set, BRANCH_MEMBER, BRANCH_LEQ).astype(np.uint8),
        "nodes_splits": np.array(thresholds, np.float64),
        "nodes_missing_value_tracks_true": missing_goes_left.tolist(),
        "nodes_truenodeids": ids[left].tolist(),
        "nodes_trueleafs": is_leaf[left].astype(int).tolist(),
        "nodes_falsenodeids": ids[right].tolist(),
        "nodes_falseleafs": is_leaf[right].astype(int).tolist(),
        "leaf_targetids": (tree_of[is_leaf] % n_outputs).tolist(),
        "leaf_weights": nodes["value"][is_leaf],
        "membership_values": np.array(members, np.float64) if members else None,
    }


def _membership_values(node: Node, schema: Schema) -> list[float]:
    """Return the positions that go left at a set split, as `TreeInputs` numbers them."""
    feature = schema.features[node.feature]
    positions = list(node.members or ())
    if feature.special:
        positions = [feature.special.index(code) for code in positions]
    if node.default_left:
        positions.append(missing_position(feature))
    return [*positions, math.nan]  # NaN ends each set
