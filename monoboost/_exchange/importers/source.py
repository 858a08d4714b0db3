"""From trees that treelite has loaded, and what their library says of them, to a model."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from monoboost._core.tree.packed_tree import NODE, PackedTree
from monoboost._core.tree.stored import StoredTrees
from monoboost._data.feature import NUMBER, Feature
from monoboost._data.schema import Schema, describe
from monoboost._data.values import label_of
from monoboost._losses.foreign import Foreign
from monoboost._losses.log_link import Poisson, Tweedie
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import decode_loss
from monoboost._model.state import ModelState, Outcome, output_count
from monoboost._model.tree_checks import refuse_unsound_trees
from monoboost._params import Params
from monoboost._params.declarations import MAX_SPECIAL, checked_levels
from monoboost._typing import Array

SET_SPLIT = 2  # treelite's type of node
FIELDS = ("node_type", "cleft", "cright", "split_index", "default_left", "leaf_value", "threshold")
SET_FIELDS = (
    "category_list",
    "category_list_begin",
    "category_list_end",
    "category_list_right_child",
)


class ForeignModel(NamedTuple):
    """A model of another library. `features` has those that are no plain numbers."""

    library: str
    trees: Any  # a treelite Model
    loss: Loss
    names: Sequence[Any] | None
    features: dict[int, Feature]
    thresholds: Callable[[Array], Array] = np.asarray  # to those of `x <= t` in float64
    classes: Any = None
    n_trees: int | None = None  # that count, from the first
    scale: float = 1.0  # of every leaf
    columns: Array | None = None  # the user's column, for each of the trees' features
    monotone: Sequence[int] = ()  # its constraints, by the user's column; later ones are 0


def directions_in(text: str) -> list[int]:
    """Return the constraints in a library's text, such as "(1,0,-1)"."""
    return [int(number) for number in re.findall(r"-?\d+", text)]


def labelled(kind: str, labels: Any, position: int) -> Feature:
    """Return a category whose codes are these labels' positions."""
    return Feature(kind, tuple(checked_levels(position, labels)) if len(labels) else ())  # type: ignore[arg-type]


def loss_like(objective: str, known: dict[str, str], without_link: tuple[str, ...]) -> Loss:
    """Return the loss that `known` names for an objective, or one that only gives raw scores."""
    if objective not in known and objective not in without_link:
        raise ValueError(f"monoboost has no link like that of the objective {objective!r}")
    return decode_loss(known[objective], {}) if objective in known else Foreign(objective)


def log_link(power: float) -> Loss:
    """Return the loss for a Tweedie power, which other libraries allow to be 1."""
    return Tweedie(power) if power > 1 else Poisson()


def converted(source: ForeignModel) -> ModelState:
    """Return the model's contents."""
    header = source.trees.get_header_accessor()
    bases = header.get_field("base_scores").tolist()
    outcome = _outcome(source, len(bases))
    outputs = output_count(source.loss, outcome)
    if len(bases) != (outputs or 1):
        raise ValueError(
            f"it has {len(bases)} targets, and only quantiles and classes may be several"
        )
    if header.get_field("leaf_vector_shape").prod() > 1:
        raise ValueError("its leaves are vectors (multi_strategy='multi_output_tree')")
    served = (header.get_field("target_id") + header.get_field("class_id"))[: source.n_trees]
    order = served.argsort(kind="stable").reshape(len(bases), -1).T.ravel().tolist()
    if not order:
        raise ValueError("it has no trees")
    trees = StoredTrees.join([_tree(source, t) for t in order])
    schema = _schema(source, trees)
    refuse_unsound_trees(trees, schema)
    params = Params(loss=source.loss, n_estimators=len(order) // len(bases))
    base_score = tuple(bases) if outputs else bases[0]
    return ModelState(
        schema=schema,
        monotone=(0,) * schema.n_features,
        loss=source.loss,
        params=params,
        outcome=outcome,
        base_score=base_score,
        history=None,
        trees=trees,
        source=source.library,
        source_monotone=_constraints(source, schema),
    )


def _outcome(source: ForeignModel, n_outputs: int) -> Outcome:
    labels: Any = None if source.classes is None else tuple(map(label_of, source.classes))
    if source.loss._task == "multiclass":
        return Outcome(classes=labels or tuple(range(n_outputs)))
    is_binary = source.loss._task == "binary" and len(labels or ()) == 2
    return Outcome(binary=labels if is_binary and labels != (0, 1) else None)


def _constraints(source: ForeignModel, schema: Schema) -> tuple[int, ...] | None:
    """Return the source's constraints, as far as they mean something: only on an order."""
    if source.loss._task == "multiclass" or not any(source.monotone):
        return None
    given = chain(source.monotone, repeat(0))
    return tuple(
        direction * (feature.kind != "category")
        for feature, direction in zip(schema.features, given, strict=False)
    )


def _schema(source: ForeignModel, trees: StoredTrees) -> Schema:
    """A category that came without labels is a number, whose members are special codes."""
    names = None if source.names is None else tuple(map(str, source.names))
    features = [source.features.get(j, NUMBER) for j in range(source.trees.num_feature)]
    if names is not None and len(set(names)) != len(features):
        raise ValueError("its features do not each have a name of their own")
    owners = np.repeat(trees.nodes["feature"], trees.nodes["n_members"])
    for j in set(owners.tolist()).difference(source.features):
        features[j] = Feature(special=tuple(np.unique(trees.members[owners == j]).tolist()))
        if len(features[j].special) > MAX_SPECIAL:
            raise ValueError(
                f"{describe(j, names)} is a category without labels that uses over {MAX_SPECIAL} "
                "codes. Train it from a table, so that the model holds its levels."
            )
    return Schema(tuple(features), names)


def _tree(source: ForeignModel, position: int) -> PackedTree:
    accessor = source.trees.get_tree_accessor(position)
    arrays = {name: np.array(accessor.get_field(name)) for name in FIELDS}
    left = arrays["cleft"]
    right = arrays["cright"]
    default_left = arrays["default_left"] != 0
    feature = (
        arrays["split_index"] if source.columns is None else source.columns[arrays["split_index"]]
    )
    threshold = source.thresholds(arrays["threshold"]).astype(np.float64)
    sets = {}
    listed, starts, stops, rightwards = (accessor.get_field(name).tolist() for name in SET_FIELDS)
    for node in np.flatnonzero(arrays["node_type"] == SET_SPLIT).tolist():
        members = sorted(listed[starts[node] : stops[node]])
        swap = rightwards[node]
        if not members:  # then every value goes the other way
            members = list(range(len(source.features.get(feature[node], NUMBER).levels)))
            swap = not swap
        if swap:
            left[node], right[node] = right[node], left[node]
            default_left[node] = not default_left[node]
        sets[node] = members
        threshold[node] = 0 if members else np.inf
    order = [0]
    children = list(zip(left.tolist(), right.tolist(), strict=True))
    for node in order:  # breadth first, which leaves out pruned nodes
        order += children[node] if children[node][0] >= 0 else ()
        if len(order) > len(children):
            raise ValueError(f"its tree {position} is no tree")
    split = left[order] >= 0
    nodes = np.zeros(len(order), NODE)
    nodes["left"] = np.where(split, 2 * split.cumsum() - 1, -1)
    nodes["feature"] = np.where(split, feature[order], -1)
    nodes["threshold"] = np.where(split, threshold[order], 0)
    nodes["default_left"] = split & default_left[order]
    nodes["value"] = np.where(
        split, 0, source.scale * arrays["leaf_value"][order].astype(np.float64)
    )
    nodes["n_members"] = [len(sets.get(node, ())) for node in order]
    nodes["is_set"] = nodes["n_members"] > 0
    # Each library's gain lacks the factor 1/2. Only XGBoost records the hessian.
    for field, name, factor in (
        ("gain", "gain", split / 2),
        ("cover", "data_count", 1),
        ("cover", "sum_hess", 1),
    ):
        if len(found := accessor.get_field(name)) == len(children):
            nodes[field] = factor * np.fmax(found[order], 0)
    return PackedTree(
        nodes, np.fromiter(chain.from_iterable(sets.get(node, ()) for node in order), np.float64)
    )
