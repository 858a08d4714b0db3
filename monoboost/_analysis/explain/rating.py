"""A model with at most two-way interactions, as rating tables."""

from typing import Any, NamedTuple

import numpy as np

from monoboost._analysis.explain.bands import Bands
from monoboost._core.loss.losses import exps
from monoboost._data.inputs import Input
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.row_checks import checked_weights
from monoboost._model.trees import Node
from monoboost._typing import Array, MatrixLike, RowValues, VectorLike

LeafPath = tuple[
    tuple[Node, bool], ...
]  # each split on the way to a leaf, and whether it goes left


class RatingTable(NamedTuple):
    """The table of one feature or two. Each array has an axis for each.

    Attributes
    ----------
    features
        Their names.
    bands
        For each, its bands or levels in words, then its special codes, then "missing".
    edges
        For each, the thresholds between its bands. A band includes its upper one.
    base
        For each, the position of its base level: the band with the most exposure.
    effects
        What each cell adds to the raw score. It is 0 along a base level.
    exposure
        The exposure in each cell, or without one its weight or its rows.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"area": ["city", "town", "town"] * 20}
    >>> model = mb.train(X, [4, 2, 2] * 20, mb.Params(loss="poisson"))
    >>> table = mb.tables(model, X)["area"]
    >>> table.bands[0][:2], table.relativities[:2].round(1)
    (['city', 'town'], array([2., 1.]))
    """

    features: tuple[str, ...]
    bands: tuple[list[str], ...]
    edges: tuple[Array, ...]
    base: tuple[int, ...]
    effects: Array
    exposure: Array

    @property
    def relativities(self) -> Array:
        """The exponentiated effects, as factors on the mean under a log link, or on the odds."""
        return exps(self.effects)

    def records(self) -> list[dict[str, Any]]:
        """Return a dict for each cell, as a DataFrame takes them."""
        numbers = {
            "effect": self.effects,
            "relativity": self.relativities,
            "exposure": self.exposure,
        }
        names = [f"{name} band" if name in numbers else name for name in self.features]
        return [
            {name: labels[k] for name, labels, k in zip(names, self.bands, cell, strict=True)}
            | {name: array[cell].item() for name, array in numbers.items()}
            for cell in np.ndindex(self.effects.shape)
        ]


class RatingTables(dict[Any, RatingTable]):
    """Each table, by its feature's name or position, or by a pair of those in column order.

    Attributes
    ----------
    base_score
        The raw score with every feature at its base level.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"area": ["city", "town", "town"] * 20}
    >>> model = mb.train(X, [4, 2, 2] * 20, mb.Params(loss="poisson"))
    >>> round(float(mb.tables(model, X).base_rate), 1)
    2.0
    """

    def __init__(self, model: Model, base_score: float, bands: dict[Any, dict[int, Bands]]) -> None:
        self._model = model
        self.base_score = base_score
        self._bands = bands

    @property
    def base_rate(self) -> Any:
        """The prediction at the base levels, for one unit of exposure and before any bounds."""
        return self._model.loss.transform(np.array([self.base_score]))[0]

    def predict(
        self, X: Any, *, raw: bool = False, offset: Any = None, exposure: Any = None
    ) -> Array:
        """Return predictions from the tables alone. They are the model's, up to rounding."""
        X = Input(X)
        response = self._model._response
        data = self._model._state.columns(X).by_feature()
        scores = np.full(X.n_rows, self.base_score)
        for key, table in self.items():
            scores += table.effects[tuple(axis.of(data[j]) for j, axis in self._bands[key].items())]
        return np.asarray(response.finish(scores, raw, *response.terms(X, offset, exposure)))

    def __repr__(self) -> str:
        factors = self._model.loss._link.name == "exp"
        lines = [
            f"Base rate {self.base_rate:.6g}" if factors else f"Base score {self.base_score:.6g}"
        ]
        for table in self.values():
            sizes = " x ".join(map(str, table.effects.shape))
            lines.append(f"{' x '.join(table.features)}: {sizes} bands")
            if len(table.features) == 1:
                shown = table.relativities if factors else table.effects
                width = max(map(len, table.bands[0]))
                cells = zip(table.bands[0], shown.tolist(), table.exposure.tolist(), strict=True)
                lines += [
                    f"  {band:{width}}  {value:9.4f}  exposure {size:,.6g}"
                    for band, value, size in cells
                ]
        return "\n".join(lines)


def tables(
    model: ModelLike,
    X: MatrixLike,
    *,
    exposure: RowValues | None = None,
    weight: VectorLike | None = None,
) -> RatingTables:
    """Return tables whose effects add up to the raw score, or whose relativities multiply.

    Parameters
    ----------
    model
        A Model or a fitted estimator, with one raw score and two-way interactions at most.
    X
        The rows that choose the base levels and fill the exposures.
    exposure
        As for `predict`.
    weight
        Each row's weight, which multiplies its exposure.

    Returns
    -------
    RatingTables
        A table for each feature that the model uses, and for each pair that shares a branch.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"area": ["city", "town", "town"] * 20}
    >>> model = mb.train(X, [4, 2, 2] * 20, mb.Params(loss="poisson"))
    >>> list(mb.tables(model, X))
    ['area']
    """
    model = as_model(model)
    inputs = Input(X)
    schema = model._state.schema
    leaves = _leaves(model)
    weight = checked_weights(weight, inputs)
    sizes = np.ones(inputs.n_rows) if weight is None else weight
    any_offset = None if model._state.outcome.offset is False else 0.0
    if (exposure := model._response.terms(inputs, any_offset, exposure)[1]) is not None:
        sizes = sizes * exposure
    data = model._state.columns(inputs).by_feature()
    trees = model._state.trees
    used = sorted({j for features in leaves for j in features})
    bands: dict[tuple[int, ...], dict[int, Bands]] = {
        (j,): {j: Bands(schema.features[j], trees.thresholds(j))} for j in used
    }
    for pair in sorted(branch for branch in leaves if len(branch) == 2):
        bands[pair] = {
            j: Bands(schema.features[j], list(_thresholds(leaves[pair], j))) for j in pair
        }
    exposures = {key: _exposure(axes, data, sizes) for key, axes in bands.items()}
    bases = {j: bands[j,][j].values[exposures[j,].argmax(0, keepdims=True)] for j in used}
    effects = {key: _effects(axes, leaves.get(key, [])) for key, axes in bands.items()}
    constant = sum(value for _, value in leaves.get((), [])) + np.sum(model.base_score).item()
    base_score = constant + _normalise(effects, bands, bases)

    def key_of(features: tuple[int, ...]) -> Any:
        keys = tuple(schema.names[j] for j in features) if schema.names else features
        return keys if len(keys) == 2 else keys[0]

    found = RatingTables(
        model, base_score, {key_of(k): table_axes for k, table_axes in bands.items()}
    )
    names = schema.labels()
    for key, table_axes in bands.items():
        axes = [
            (names[j], axis.labels(), axis.edges, axis.of(bases[j]).item())
            for j, axis in table_axes.items()
        ]
        found[key_of(key)] = RatingTable._make(
            [*zip(*axes, strict=True), effects[key], exposures[key]]
        )
    return found


def _leaves(model: Model) -> dict[tuple[int, ...], list[tuple[LeafPath, float]]]:
    """Return each leaf's path and value, by the features on that path."""
    if isinstance(model.base_score, tuple):
        raise ValueError(
            f"tables needs a model with one raw score, and this has {len(model.base_score)}"
        )
    found: dict[tuple[int, ...], list[tuple[LeafPath, float]]] = {}
    for tree in model.trees:
        paths: list[LeafPath] = [()]
        for node, path in zip(tree.nodes, paths, strict=True):
            features = tuple(sorted({split.feature for split, _ in path}))
            if len(features) > 2:
                joined = ", ".join(map(model._state.schema.describe, features))
                raise ValueError(
                    f"tables needs at most two-way interactions, but a branch joins {joined}. "
                    "Train with interactions=2, or 1."
                )
            if node.leaf:
                found.setdefault(features, []).append((path, node.value))
            else:
                paths += [(*path, (node, True)), (*path, (node, False))]
    return found


def _thresholds(leaves: list[tuple[LeafPath, float]], feature: int) -> set[float]:
    splits = (node for path, _ in leaves for node, _ in path)
    return {node.threshold for node in splits if node.feature == feature and not node.members}


def _effects(axes: dict[int, Bands], leaves: list[tuple[LeafPath, float]]) -> Array:
    effects = np.zeros([len(axis.values) for axis in axes.values()])
    for path, value in leaves:
        inside = {j: np.ones(len(axis.values), bool) for j, axis in axes.items()}
        for node, left in path:
            values = axes[node.feature].values
            if node.members:
                goes_left = np.isin(values, node.members)
            else:
                is_special = np.isin(values, axes[node.feature].feature.special)
                special_left = np.isin(values, node.special_left or ())
                goes_left = np.where(is_special, special_left, values <= node.threshold)
            goes_left[-1] = node.default_left
            inside[node.feature] &= goes_left == left
        effects[np.ix_(*inside.values())] += value
    return effects


def _exposure(axes: dict[int, Bands], data: Array, sizes: Array) -> Array:
    shape = [len(axis.values) for axis in axes.values()]
    cells = np.ravel_multi_index([axis.of(data[j]) for j, axis in axes.items()], shape)
    return np.bincount(cells, sizes, np.prod(shape)).reshape(shape)


def _normalise(
    effects: dict[Any, Array], bands: dict[Any, dict[int, Bands]], bases: dict[int, Array]
) -> float:
    """Move what each table holds along a base level to the simpler ones. Return the rest."""
    for pair in (key for key in effects if len(key) == 2):
        for axis, (j, other) in enumerate((pair, pair[::-1])):
            along = effects[pair].take(bands[pair][other].of(bases[other]), 1 - axis)
            effects[pair] -= along
            effects[j,] += along.ravel()[bands[pair][j].of(bands[j,][j].values)]
    total = 0.0
    for j, base in bases.items():
        level = effects[j,][bands[j,][j].of(base)].item()
        effects[j,] -= level
        total += level
    return total
