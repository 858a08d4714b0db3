"""What a fit takes over from `init_model`, and what that model must already keep."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from monoboost._by_feature import by_position
from monoboost._core.tree.stored import StoredTrees
from monoboost._data.features.schema import Schema
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import saved_params
from monoboost._model.claims import broken_claim
from monoboost._model.state import ModelState
from monoboost._params import Params
from monoboost._params.directions import directions_by_position
from monoboost._params.interactions import FeatureGroups, interactions_by_position

INHERITED = (
    "loss",
    "categories",
    "special",
    "edges",
    "interactions",
    "bounds",
    "base_score",
    "positive",
)


def same_params(prior: ModelState, has_validation: bool) -> Params:
    """Return the parameters of a continued fit that was given none: the model's own."""
    params = prior.params
    if has_validation or params.validation_fraction:
        return params
    return replace(params, early_stopping_rounds=None)


def inherited_loss(params: Params, prior: ModelState) -> Loss:
    """Return the loss to go on with."""
    # A custom loss may hold more than its `loss_params` show, so the one passed is used.
    if isinstance(params.loss, Loss) and params.loss._is_custom:
        return params.loss
    return prior.loss


def with_schema(prior: ModelState, schema: Schema) -> ModelState:
    """Return a model that predicts as before, under a schema whose categories have more levels."""
    trees = prior.trees
    for j in schema.encoded:
        new = range(len(prior.schema.features[j].levels), len(schema.features[j].levels))
        if new:
            trees = trees.with_new_levels(j, new)
    return replace(prior, schema=schema, trees=trees)


def inherited_params(params: Params, prior: ModelState) -> Params:
    """Return the parameters, with the model's own wherever they are silent."""
    loss = params.loss
    # A parameter that is left to the labels keeps the value that the model has.
    if isinstance(loss, Loss) and loss._awaits_labels and type(loss) is type(prior.loss):
        params = replace(params, loss=prior.loss)
    _refuse_other_values(params, prior)
    taken = {
        name: getattr(prior.params, name) for name in INHERITED if getattr(params, name) is None
    }
    return replace(params, monotone=_directions(params, prior), **taken)


def _refuse_other_values(params: Params, prior: ModelState) -> None:
    """Raise ValueError for a parameter that is inherited, but was given with another value."""
    loss = params.loss
    if isinstance(loss, Loss) and loss != prior.loss and _described(loss) != _described(prior.loss):
        raise ValueError(f"loss is {loss!r}, but init_model has {prior.loss!r}. Leave it out.")
    if params.base_score not in (None, prior.base_score, prior.params.base_score):
        raise ValueError("base_score differs from that of init_model. Leave it out.")
    has_two_classes = len(prior.outcome.labels or ()) == 2
    if has_two_classes and params.positive not in (None, prior.positive):
        raise ValueError(
            f"positive is {params.positive!r}, but init_model has {prior.positive!r}. Leave it out."
        )
    schema = prior.schema
    declared = params._declarations()
    for j, levels in declared.levels_by_position(*_named(prior)).items():
        feature = schema.features[j]
        as_declared = {"category": "unordered", "ordered": feature.levels}.get(feature.kind)
        if levels != as_declared:
            raise ValueError(f"categories: init_model reads {schema.describe(j)} otherwise")
    for j, codes in declared.special_by_position(schema).items():
        if codes != schema.features[j].special:
            raise ValueError(f"special: init_model has other codes in {schema.describe(j)}")


def _described(loss: Loss) -> tuple[str, dict[str, Any]]:
    return loss.name, saved_params(loss)


def _named(prior: ModelState) -> tuple[int, tuple[str, ...] | None]:
    return prior.schema.n_features, prior.schema.names


def _directions(params: Params, prior: ModelState) -> Any:
    """Return the model's directions together with any new ones."""
    if params.monotone is None:
        return prior.params.monotone
    asked = directions_by_position(params.monotone, *_named(prior))
    stated: Any = range(len(asked))
    if isinstance(params.monotone, Mapping):
        stated = by_position("monotone", params.monotone, *_named(prior))
    for j in stated:
        if prior.monotone[j] not in (0, asked[j]):
            raise ValueError(
                f"monotone gives {prior.schema.describe(j)} the direction {asked[j]}, but "
                f"init_model has {prior.monotone[j]:+}. Its directions are inherited."
            )
    merged = tuple(new or old for new, old in zip(asked, prior.monotone, strict=True))
    return params.monotone if merged == asked else merged


def refuse_broken_promises(prior: ModelState, monotone: tuple[int, ...], params: Params) -> None:
    """Raise ValueError unless the model's trees keep these directions, edges and interactions."""
    schema = prior.schema
    if monotone != prior.monotone and (fault := broken_claim(prior.trees, schema, monotone)):
        raise ValueError(f"init_model is {fault}. Later trees cannot mend that; train a new model.")
    for j, edges in by_position("edges", params.edges, *_named(prior)).items():
        if not np.isin(prior.trees.thresholds(j), [*edges, np.inf]).all():
            raise ValueError(f"edges: init_model has other thresholds in {schema.describe(j)}")
    allowed = interactions_by_position(params.interactions, *_named(prior))
    if allowed is not None and params.interactions != prior.params.interactions:
        for branch in _branches(prior.trees):
            if not _may_share(branch, allowed):
                joined = " and ".join(map(schema.describe, sorted(branch)))
                raise ValueError(f"interactions: init_model has a branch that joins {joined}")


def _branches(trees: StoredTrees) -> set[frozenset[int]]:
    """Return the sets of features that lie on a path from a root."""
    found: set[frozenset[int]] = set()
    for tree in trees.split():
        above = [frozenset[int]()]  # by node. Breadth first, a split's children come next.
        for node, feature in enumerate(tree.nodes["feature"].tolist()):
            if feature >= 0:
                above += [above[node] | {feature}] * 2
        found.update(above)
    return found


def _may_share(branch: frozenset[int], allowed: int | FeatureGroups) -> bool:
    if isinstance(allowed, int):
        return len(branch) <= allowed
    return len(branch) <= 1 or any(map(branch.issubset, allowed))
