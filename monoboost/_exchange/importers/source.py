"""Another library's model in a common form, and its conversion to a ModelState."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from monoboost._core.tree.packed_tree import NODE, PackedTree
from monoboost._core.tree.stored import StoredTrees
from monoboost._data.features.feature import NUMBER, Feature
from monoboost._data.features.schema import Schema, describe
from monoboost._data.input.values import label_of
from monoboost._data.targets.outcome import Outcome
from monoboost._losses.foreign import Foreign
from monoboost._losses.log_link import Poisson, Tweedie
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import decode_loss
from monoboost._model.state import ModelState, output_count
from monoboost._model.tree_checks import refuse_unsound_trees
from monoboost._params import Params
from monoboost._params.declarations import MAX_SPECIAL, checked_levels
from monoboost._typing import Array

SET_SPLIT = 2  # treelite's node_type of a categorical test


class ForeignModel(NamedTuple):
    """A model of another library: its trees as treelite loaded them, and what treelite omits.

    Attributes
    ----------
    library
        The library's name.
    trees
        A treelite Model.
    loss
        The loss with the same link.
    names
        The features' names, if it has any.
    categories
        The features that are no plain numbers, by position.
    convert_thresholds
        Turns the library's thresholds into those of `x <= threshold` in float64.
    classes
        A classifier's labels, if they are known.
    n_trees
        How many of the first trees count. None is all.
    scale
        A factor on every leaf.
    columns
        The user's column for each of the trees' features, if the library reorders them.
    monotone
        Its constraints, by the user's column. Any past the end are 0.
    """

    library: str
    trees: Any
    loss: Loss
    names: Sequence[Any] | None
    categories: dict[int, Feature]
    convert_thresholds: Callable[[Array], Array] = np.asarray
    classes: Any = None
    n_trees: int | None = None
    scale: float = 1.0
    columns: Array | None = None
    monotone: Sequence[int] = ()


def directions_in(text: str) -> list[int]:
    """Return the constraints in a library's text, such as "(1,0,-1)"."""
    return [int(number) for number in re.findall(r"-?\d+", text)]


def labelled(kind: str, labels: Any, position: int) -> Feature:
    """Return a category whose codes are these labels' positions."""
    if not len(labels):
        return Feature(kind)
    return Feature(kind, tuple(checked_levels(position, labels)))  # type: ignore[arg-type]


def loss_like(objective: str, known: dict[str, str], without_link: tuple[str, ...]) -> Loss:
    """Return the loss that `known` names for an objective, or one that only gives raw scores."""
    if objective in known:
        return decode_loss(known[objective], {})
    if objective in without_link:
        return Foreign(objective)
    raise ValueError(f"monoboost has no link like that of the objective {objective!r}")


def log_link(power: float) -> Loss:
    """Return the loss for a Tweedie power, which other libraries allow to be 1."""
    return Tweedie(power) if power > 1 else Poisson()


def to_model_state(source: ForeignModel) -> ModelState:
    """Return the state of a Model that predicts the same."""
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
    # Treelite gives each tree a target and a class, of which one is always 0.
    output_of_tree = header.get_field("target_id") + header.get_field("class_id")
    # Here the outputs' trees take turns. A library may have several in a row for one output.
    by_output = output_of_tree[: source.n_trees].argsort(kind="stable").reshape(len(bases), -1)
    order = by_output.T.ravel().tolist()
    if not order:
        raise ValueError("it has no trees")
    trees = StoredTrees.join([_packed_tree(source, t) for t in order])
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
    if source.loss._task == "binary" and len(labels or ()) == 2 and labels != (0, 1):
        return Outcome(binary=labels)
    return Outcome()


def _constraints(source: ForeignModel, schema: Schema) -> tuple[int, ...] | None:
    """Return the source's constraints, without those on unordered classes or categories."""
    if source.loss._task == "multiclass" or not any(source.monotone):
        return None
    padded = chain(source.monotone, repeat(0))
    directions = []
    for feature, direction in zip(schema.features, padded, strict=False):
        directions.append(0 if feature.kind == "category" else direction)
    return tuple(directions)


def _schema(source: ForeignModel, trees: StoredTrees) -> Schema:
    """Return the schema. A category without labels is a number, with its codes as special codes."""
    names = None if source.names is None else tuple(map(str, source.names))
    features = [source.categories.get(j, NUMBER) for j in range(source.trees.num_feature)]
    if names is not None and len(set(names)) != len(features):
        raise ValueError("its features do not each have a name of their own")
    feature_of_member = np.repeat(trees.nodes["feature"], trees.nodes["n_members"])
    without_labels = set(feature_of_member.tolist()).difference(source.categories)
    for j in without_labels:
        codes = np.unique(trees.members[feature_of_member == j])
        features[j] = Feature(special=tuple(codes.tolist()))
        if len(features[j].special) > MAX_SPECIAL:
            raise ValueError(
                f"{describe(j, names)} is a category without labels that uses over {MAX_SPECIAL} "
                "codes. Train it from a table, so that the model holds its levels."
            )
    return Schema(tuple(features), names)


class _TreeliteTree:
    """One tree's arrays, in treelite's order of nodes, with its splits turned into monoboost's."""

    def __init__(self, source: ForeignModel, position: int) -> None:
        self._accessor = source.trees.get_tree_accessor(position)
        self.left = self.field("cleft")
        self.right = self.field("cright")
        self.default_left = self.field("default_left") != 0
        self.feature = self.field("split_index")
        if source.columns is not None:
            self.feature = source.columns[self.feature]
        self.threshold = source.convert_thresholds(self.field("threshold")).astype(np.float64)
        self.members: dict[int, list[int]] = {}  # of each set split, the codes that go left
        self._read_sets(source.categories)

    def field(self, name: str) -> Array:
        """Return a copy of one of treelite's arrays."""
        return np.array(self._accessor.get_field(name))

    def _read_sets(self, categories: dict[int, Feature]) -> None:
        """Fill `members`. Where treelite lists the codes that go right, swap the children."""
        codes = self.field("category_list").tolist()
        starts = self.field("category_list_begin").tolist()
        stops = self.field("category_list_end").tolist()
        lists_right_side = self.field("category_list_right_child").tolist()
        for node in np.flatnonzero(self.field("node_type") == SET_SPLIT).tolist():
            members = sorted(codes[starts[node] : stops[node]])
            swaps = lists_right_side[node]
            if not members:
                # Every value goes the other way. A set may not be empty here, so list all the
                # levels; or without labels, compare with +inf.
                n_levels = len(categories.get(self.feature[node], NUMBER).levels)
                members = list(range(n_levels))
                swaps = not swaps
            if swaps:
                self.left[node], self.right[node] = self.right[node], self.left[node]
                self.default_left[node] = not self.default_left[node]
            self.members[node] = members
            self.threshold[node] = 0 if members else np.inf


def _breadth_first(tree: _TreeliteTree, position: int) -> list[int]:
    """Return the nodes that the root reaches, which leaves out pruned ones."""
    left = tree.left.tolist()
    right = tree.right.tolist()
    order = [0]
    for node in order:  # each split appends its children
        if left[node] >= 0:
            order += [left[node], right[node]]
        if len(order) > len(left):  # a damaged file may hold a cycle
            raise ValueError(f"its tree {position} is no tree")
    return order


def _packed_tree(source: ForeignModel, position: int) -> PackedTree:
    """Return one of the source's trees, in monoboost's layout."""
    tree = _TreeliteTree(source, position)
    order = _breadth_first(tree, position)
    is_split = tree.left[order] >= 0
    leaf_values = source.scale * tree.field("leaf_value")[order].astype(np.float64)
    members = [tree.members.get(node, ()) for node in order]

    nodes = np.zeros(len(order), NODE)
    # Breadth first, the k-th split, counted from 1, has its children at 2k - 1 and 2k.
    nodes["left"] = np.where(is_split, 2 * is_split.cumsum() - 1, -1)
    nodes["feature"] = np.where(is_split, tree.feature[order], -1)
    nodes["threshold"] = np.where(is_split, tree.threshold[order], 0)
    nodes["default_left"] = is_split & tree.default_left[order]
    nodes["value"] = np.where(is_split, 0, leaf_values)
    nodes["n_members"] = [len(codes) for codes in members]
    nodes["is_set"] = nodes["n_members"] > 0

    # A statistic that the library does not record has an empty array.
    n_nodes = len(tree.left)
    gains = tree.field("gain")
    if len(gains) == n_nodes:  # each library's gain lacks the factor 1/2
        nodes["gain"] = is_split / 2 * np.fmax(gains[order], 0)
    for name in ("sum_hess", "data_count"):  # only XGBoost records the hessian
        covers = tree.field(name)
        if len(covers) == n_nodes:
            nodes["cover"] = np.fmax(covers[order], 0)
            break
    return PackedTree(nodes, np.fromiter(chain.from_iterable(members), np.float64))
