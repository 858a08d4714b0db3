"""A model as an ONNX graph, in double precision."""

import json
import math
from typing import Any

import numpy as np

from monoboost._core.tree import NODE, PackedTree
from monoboost._data.arrays import Array
from monoboost._data.feature import LABELLED, Feature
from monoboost._exchange.links import Link, has_text_labels, link_of, term_names
from monoboost._exchange.onnx_graph import ML, Graph
from monoboost._losses.classes import Ordinal
from monoboost._model.model import Model, as_model
from monoboost._model.stored import StoredTrees

AT_MOST, MEMBER = 0, 6  # the modes of TreeEnsemble's nodes


def to_onnx(model: Any, raw: bool = False) -> Any:
    """Return an `onnx.ModelProto` whose one output has the shape of `predict`'s.

    A model with names has an input of shape (rows, 1) for each column: strings for text labels,
    and else doubles. One without has the double matrix "X". docs/exchange.md has the details.

    Args:
        model: A Model or a fitted estimator.
        raw: Give the raw score, as `predict` does.
    """
    model = as_model(model)
    link, terms = link_of(model, raw), term_names(model)
    graph = Graph([*(model.feature_names or ["X"]), *terms.values()])
    matrix, columns = _matrix(graph, model)
    found = graph.apply(f"{ML}:TreeEnsemble", matrix, **_ensemble(model, columns))
    if "offset" in terms:
        width = len(model.classes) if model.loss.name == "softmax" and model.classes else 1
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
    count = len(model.base_score) if isinstance(model.base_score, tuple) else None
    count = len(model.classes or ()) if link == "ordinal" else count
    about = {"monoboost_sha256": model.sha256} | (
        {"classes": json.dumps(model.classes)} if model.classes else {}
    )
    return graph.model(found, "raw_score" if raw else "prediction", count, about)


def _linked(graph: Graph, model: Model, link: Link, scores: str) -> str:
    """TreeEnsemble's own post_transform is of no use: onnxruntime ignores or confuses it."""

    def above(cuts: Any) -> str:
        odds = graph.apply("Exp", graph.apply("Sub", cuts, scores))
        return graph.apply("Div", 1.0, graph.apply("Add", 1.0, odds))

    if link == "sort":
        return graph.apply("TopK", scores, [np.size(model.base_score)], outputs=2, largest=0)
    if link == "ordinal" and isinstance(model.loss, Ordinal):
        cuts = model.loss.cut_points
        return graph.apply("Sub", above([-1e300, *cuts]), above([*cuts, 1e300]))
    if link == "sigmoid":
        return above(0.0)
    return scores if link == "identity" else graph.apply(link.capitalize(), scores)


def _matrix(graph: Graph, model: Model) -> tuple[str, Array]:
    """Return the trees' input, and each feature's columns there for thresholds and for sets."""
    schema, columns = model._contents.schema, np.zeros((model.n_features, 2), np.int64)
    parts = [] if schema.names else [graph.input("X", schema.n_features)]
    width = 0 if schema.names else schema.n_features
    for j, feature in enumerate(schema.features):
        text, labelled = has_text_labels(feature, schema.describe(j)), feature.kind in LABELLED
        columns[j] = width if schema.names else j
        if text and not schema.names:
            raise ValueError(f"{schema.describe(j)} has text labels, so ONNX needs named columns")
        if schema.names:
            values = graph.input(schema.names[j], text=text)
            parts, width = (parts, width) if labelled else ([*parts, values], width + 1)
        elif labelled or feature.special:
            values = graph.apply("Gather", "X", [j], axis=1)
        if labelled or feature.special:
            parts.append(_codes(graph, feature, values, text, schema.describe(j)))
            columns[j, 0 if labelled else 1 :], width = width, width + 1
    return graph.apply("Concat", *parts, axis=1) if len(parts) > 1 else parts[0], columns


def _codes(graph: Graph, feature: Feature, values: str, text: bool, where: str) -> str:
    """Return each value's position among the levels or the special codes.

    onnxruntime can lose a set's way for NaN, so missing is the position after the last, and an
    ordinary value the next. Only an ordered category, which has no sets, keeps NaN.
    """
    known = feature.levels or feature.special or ("" if text else math.nan,)
    keys = np.array(known, object if text else np.float64)
    missing = len(feature.levels or feature.special)
    if len(set(keys.tolist())) < len(known):
        raise ValueError(f"{where} has labels that are one number as doubles")
    default = np.array([missing + bool(feature.special)], np.int64)
    table: dict[str, Any] = {
        "keys_tensor": keys,
        "values_tensor": np.arange(len(keys), dtype=np.int64),
    }
    codes = graph.to_double(
        graph.apply(f"{ML}:LabelEncoder", values, default_tensor=default, **table)
    )
    if feature.special:
        return graph.apply("Where", graph.apply("IsNaN", values), float(missing), codes)
    if feature.kind == "ordered":
        return graph.apply("Where", graph.apply("Less", codes, float(missing)), codes, math.nan)
    return codes


def _stump(value: float) -> PackedTree:
    """Return a tree that adds a constant. TreeEnsemble has no base value, and no lone leaves."""
    nodes = np.zeros(3, NODE)
    nodes["feature"], nodes["left"], nodes["value"] = [0, -1, -1], [1, -1, -1], [0, value, value]
    return PackedTree(nodes, np.empty(0))


def _ensemble(model: Model, columns: Array) -> dict[str, Any]:
    """Return the attributes of TreeEnsemble."""
    bases, features = np.ravel(model.base_score).tolist(), model._contents.schema.features
    given = [
        own if len(own.nodes) > 1 else _stump(own.nodes["value"][0])
        for own in model._contents.trees.split()
    ]
    trees = StoredTrees.join([*map(_stump, bases), *given])
    nodes, tree_of = trees.nodes, trees.tree_of()
    split = nodes["left"] >= 0
    place = (
        np.where(split, split.cumsum(), (~split).cumsum()) - 1
    )  # among the splits, or the leaves
    splits, left = nodes[split], (trees.starts[tree_of] + nodes["left"])[split]
    is_set, members = splits["n_members"] > 0, list[float]()
    sets = np.split(trees.members, splits["n_members"][is_set].cumsum())
    for node, own in zip(splits[is_set], sets, strict=False):
        feature = features[node["feature"]]
        members += (np.searchsorted(feature.special, own) if feature.special else own).tolist()
        members += [len(feature.levels or feature.special)] * int(node["default_left"]) + [math.nan]
    return {
        "n_targets": len(bases),
        "tree_roots": place[trees.starts[:-1]].tolist(),
        "nodes_featureids": columns[splits["feature"], is_set.astype(np.intp)].tolist(),
        "nodes_modes": np.where(is_set, MEMBER, AT_MOST).astype(np.uint8),
        "nodes_splits": splits["threshold"].copy(),
        "nodes_missing_value_tracks_true": (splits["default_left"] * ~is_set).tolist(),
        "nodes_truenodeids": place[left].tolist(),
        "nodes_trueleafs": (1 - split[left]).tolist(),
        "nodes_falsenodeids": place[left + 1].tolist(),
        "nodes_falseleafs": (1 - split[left + 1]).tolist(),
        "leaf_targetids": (tree_of[~split] % len(bases)).tolist(),
        "leaf_weights": nodes["value"][~split],
        "membership_values": np.array(members, np.float64) if members else None,
    }
