"""A model as an ONNX graph, in double precision."""

import json
import math
from typing import Any

import numpy as np

from monoboost._core.tree.packed_tree import NODE, PackedTree
from monoboost._core.tree.stored import StoredTrees
from monoboost._exchange.exporters.links import link_of, term_names
from monoboost._exchange.exporters.onnx_graph import ML, Graph
from monoboost._exchange.exporters.onnx_inputs import TreeInputs
from monoboost._losses.links import LinkName
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.trees import Tree

AT_MAX, MEMBER = 0, 6  # the modes of TreeEnsemble's nodes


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
    ensemble = _ensemble(model, inputs)
    found = graph.apply(f"{ML}:TreeEnsemble", inputs.matrix(), **ensemble)
    if "offset" in terms:
        width = len(model.classes) if model.loss._task == "multiclass" and model.classes else 1
        found = graph.apply("Add", found, graph.input(terms["offset"], width))
    found = _linked(graph, model, link, found)
    if "exposure" in terms:
        exposure = graph.input(terms["exposure"])
        found = (
            graph.apply("Add", found, graph.apply("Log", exposure))
            if raw
            else graph.apply("Mul", found, exposure)
        )
    for beyond, bound in zip(("Less", "Greater"), model.params.bounds or (), strict=False):
        if bound is not None and not raw:
            found = graph.apply("Where", graph.apply(beyond, found, bound), bound, found)
    for is_refused in inputs.refusals:
        found = graph.apply("Where", is_refused, math.nan, found)
    count = len(model.base_score) if isinstance(model.base_score, tuple) else None
    count = len(model.classes or ()) if link == "ordinal" else count
    about = {"monoboost_sha256": model.sha256}
    if model.classes:
        about["classes"] = json.dumps(model.classes)
    if model.positive is not None:
        about["positive"] = json.dumps(model.positive)
    return graph.model(found, "raw_score" if raw else "prediction", count, about)


def _linked(graph: Graph, model: Model, link: LinkName, scores: str) -> str:
    """TreeEnsemble's own post_transform is of no use: onnxruntime ignores or confuses it."""

    def above(cuts: Any) -> str:
        odds = graph.apply("Exp", graph.apply("Sub", cuts, scores))
        return graph.apply("Div", 1.0, graph.apply("Add", 1.0, odds))

    if link == "sort":
        return graph.apply("TopK", scores, [np.size(model.base_score)], outputs=2, largest=0)
    if link == "ordinal":
        cuts = model.loss._link.cut_points
        return graph.apply("Sub", above([-1e300, *cuts]), above([*cuts, 1e300]))
    if link == "sigmoid":
        return above(0.0)
    return scores if link == "identity" else graph.apply(link.capitalize(), scores)


def _stump(value: float) -> PackedTree:
    """Return a tree that adds a constant. TreeEnsemble has no base value, and no lone leaves."""
    nodes = np.zeros(3, NODE)
    nodes["feature"] = [0, -1, -1]
    nodes["left"] = [1, -1, -1]
    nodes["value"] = [0, value, value]
    return PackedTree(nodes, np.empty(0))


def _ensemble(model: Model, inputs: TreeInputs) -> dict[str, Any]:
    """Return the attributes of TreeEnsemble."""
    bases = np.ravel(model.base_score).tolist()
    schema = model._state.schema
    given = [
        packed if len(packed.nodes) > 1 else _stump(packed.nodes["value"][0])
        for packed in model._state.trees.split()
    ]
    trees = StoredTrees.join([*map(_stump, bases), *given])
    nodes = trees.nodes
    tree_of = trees.tree_of()
    split = nodes["left"] >= 0
    place = (
        np.where(split, split.cumsum(), (~split).cumsum()) - 1
    )  # among the splits, or the leaves
    splits = nodes[split]
    left = (trees.starts[tree_of] + nodes["left"])[split]
    is_set = splits["is_set"] != 0
    members = list[float]()
    readable = [
        node for tree in trees.split() for node in Tree(tree, schema).nodes if not node.leaf
    ]
    columns, thresholds = zip(*map(inputs.split_of, readable), strict=True)
    for node in readable:
        if node.members:
            feature = schema.features[node.feature]
            members += map(feature.special.index, node.members) if feature.special else node.members
            members += [len(feature.levels or feature.special)] * node.default_left + [math.nan]
    return {
        "n_targets": len(bases),
        "tree_roots": place[trees.starts[:-1]].tolist(),
        "nodes_featureids": list(columns),
        "nodes_modes": np.where(is_set, MEMBER, AT_MAX).astype(np.uint8),
        "nodes_splits": np.array(thresholds, np.float64),
        "nodes_missing_value_tracks_true": (splits["default_left"] * ~is_set).tolist(),
        "nodes_truenodeids": place[left].tolist(),
        "nodes_trueleafs": (1 - split[left]).tolist(),
        "nodes_falsenodeids": place[left + 1].tolist(),
        "nodes_falseleafs": (1 - split[left + 1]).tolist(),
        "leaf_targetids": (tree_of[~split] % len(bases)).tolist(),
        "leaf_weights": nodes["value"][~split],
        "membership_values": np.array(members, np.float64) if members else None,
    }
