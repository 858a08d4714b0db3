"""A model with at most two-way interactions, as rating tables."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from monoboost._analysis.explain.bands import Bands
from monoboost._core.loss.losses import exps
from monoboost._data.input.inputs import Input
from monoboost._data.target_reader import checked_weights
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.trees import Node
from monoboost._typing import Array, MatrixLike, RowValues, VectorLike

# Each split on the way to a leaf, and whether the way goes left there.
LeafPath: TypeAlias = tuple[tuple[Node, bool], ...]
Leaves: TypeAlias = list[tuple[LeafPath, float]]  # the path and the value of each
Term: TypeAlias = tuple[int, ...]  # the positions of a table's one or two features, in order
TableAxes: TypeAlias = dict[int, Bands]  # the bands of each of those features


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
        """The exponentiated effects: factors on the mean under a log link, or on the odds.

        Returns
        -------
        numpy.ndarray
            In the shape of `effects`. It is 1 along a base level.
        """
        return exps(self.effects)

    def records(self) -> list[dict[str, Any]]:
        """Return the table in long form, as a DataFrame's constructor takes it.

        Returns
        -------
        list of dict
            For each cell, its band of each feature, and its "effect", "relativity" and "exposure".

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"area": ["city", "town", "town"] * 20}
        >>> model = mb.train(X, [4, 2, 2] * 20, mb.Params(loss="poisson"))
        >>> mb.tables(model, X)["area"].records()[1]
        {'area': 'town', 'effect': 0.0, 'relativity': 1.0, 'exposure': 40.0}
        """
        numbers = {
            "effect": self.effects,
            "relativity": self.relativities,
            "exposure": self.exposure,
        }
        # A feature may itself be called "exposure".
        names = [f"{name} band" if name in numbers else name for name in self.features]
        records = []
        for cell in np.ndindex(self.effects.shape):
            record: dict[str, Any] = {}
            for name, labels, band in zip(names, self.bands, cell, strict=True):
                record[name] = labels[band]
            for name, array in numbers.items():
                record[name] = array[cell].item()
            records.append(record)
        return records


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

    def __init__(self, model: Model, base_score: float, axes: dict[Any, TableAxes]) -> None:
        self._model = model
        self.base_score = base_score
        self._axes = axes

    @property
    def base_rate(self) -> Any:
        """The prediction with every feature at its base level.

        Returns
        -------
        float
            For one unit of exposure, and before any bounds.
        """
        return self._model.loss.transform(np.array([self.base_score]))[0]

    def predict(
        self,
        X: MatrixLike,
        *,
        raw: bool = False,
        offset: RowValues | None = None,
        exposure: RowValues | None = None,
    ) -> Array:
        """Return predictions from the tables alone. They are the model's, up to rounding.

        Parameters
        ----------
        X
            The rows, in any form that `Model.predict` takes.
        raw
            Return the raw score.
        offset
            As for `Model.predict`.
        exposure
            As for `Model.predict`.

        Returns
        -------
        numpy.ndarray
            One prediction for each row.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"area": ["city", "town", "town"] * 20}
        >>> model = mb.train(X, [4, 2, 2] * 20, mb.Params(loss="poisson"))
        >>> mb.tables(model, X).predict({"area": ["city", "town"]}).round(1)
        array([4., 2.])
        """
        inputs = Input(X)
        response = self._model._response
        data = self._model._state.columns(inputs).by_feature()
        scores = np.full(inputs.n_rows, self.base_score)
        for key, table in self.items():
            scores += table.effects[_cells_of_rows(self._axes[key], data)]
        return np.asarray(response.finish(scores, raw, *response.terms(inputs, offset, exposure)))

    def __repr__(self) -> str:
        is_multiplicative = self._model.loss._link.name == "exp"
        if is_multiplicative:
            lines = [f"Base rate {self.base_rate:.6g}"]
        else:
            lines = [f"Base score {self.base_score:.6g}"]
        for table in self.values():
            shape = " x ".join(map(str, table.effects.shape))
            lines.append(f"{' x '.join(table.features)}: {shape} bands")
            if len(table.features) > 1:  # too large to print
                continue
            labels = table.bands[0]
            width = max(map(len, labels))
            values = table.relativities if is_multiplicative else table.effects
            for label, value, exposure in zip(labels, values, table.exposure, strict=True):
                lines.append(f"  {label:{width}}  {value:9.4f}  exposure {exposure:,.6g}")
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
    leaves = _leaves_by_term(model)
    weight = checked_weights(weight, inputs)
    sizes = np.ones(inputs.n_rows) if weight is None else weight
    # The offset plays no part here, but a model that has one insists on a value for it.
    any_offset = None if model._state.outcome.offset is False else 0.0
    exposure = model._response.terms(inputs, any_offset, exposure)[1]
    if exposure is not None:
        sizes = sizes * exposure
    data = model._state.columns(inputs).by_feature()

    axes = _axes_by_term(model, leaves)
    exposures = {term: _cell_exposures(axes[term], data, sizes) for term in axes}
    effects = {term: _cell_effects(axes[term], leaves.get(term, [])) for term in axes}
    base_values = _base_values(axes, exposures)

    # A tree without a split adds a constant.
    constant = sum(value for _, value in leaves.get((), [])) + np.sum(model.base_score).item()
    base_score = constant + _zero_base_levels(effects, axes, base_values)

    keys = {term: _table_key(term, schema.names) for term in axes}
    result = RatingTables(model, base_score, {keys[term]: axes[term] for term in axes})
    names = schema.labels()
    for term, bands in axes.items():
        result[keys[term]] = RatingTable(
            features=tuple(names[j] for j in term),
            bands=tuple(bands[j].labels() for j in term),
            edges=tuple(bands[j].edges for j in term),
            base=tuple(bands[j].index_of(base_values[j]).item() for j in term),
            effects=effects[term],
            exposure=exposures[term],
        )
    return result


def _table_key(term: Term, names: tuple[str, ...] | None) -> Any:
    """Return the key under which the user finds a table."""
    key = tuple(names[j] for j in term) if names else term
    return key if len(key) == 2 else key[0]


def _leaves_by_term(model: Model) -> dict[Term, Leaves]:
    """Return the leaves of all the trees, grouped by the features on their paths."""
    if isinstance(model.base_score, tuple):
        raise ValueError(
            f"tables needs a model with one raw score, and this has {len(model.base_score)}"
        )
    leaves: dict[Term, Leaves] = {}
    for tree in model.trees:
        # The nodes are breadth first, so a split adds its children's paths in the nodes' order.
        paths: list[LeafPath] = [()]
        for node, path in zip(tree.nodes, paths, strict=True):
            term = tuple(sorted({split.feature for split, _ in path}))
            if len(term) > 2:
                joined = ", ".join(map(model._state.schema.describe, term))
                raise ValueError(
                    f"tables needs at most two-way interactions, but a branch joins {joined}. "
                    "Train with interactions=2, or 1."
                )
            if node.leaf:
                leaves.setdefault(term, []).append((path, node.value))
            else:
                paths.append((*path, (node, True)))
                paths.append((*path, (node, False)))
    return leaves


def _axes_by_term(model: Model, leaves: dict[Term, Leaves]) -> dict[Term, TableAxes]:
    """Return the bands of every table: those of single features first, and then the pairs."""
    features = model._state.schema.features
    axes: dict[Term, TableAxes] = {}
    # A feature's own table is cut at all its thresholds, since it takes a part of each pair's.
    used = {j for term in leaves for j in term}
    for j in sorted(used):
        axes[(j,)] = {j: Bands(features[j], model._state.trees.thresholds(j))}
    pairs = [term for term in leaves if len(term) == 2]
    for pair in sorted(pairs):
        axes[pair] = {j: Bands(features[j], _thresholds_on_paths(leaves[pair], j)) for j in pair}
    return axes


def _thresholds_on_paths(leaves: Leaves, feature: int) -> list[float]:
    thresholds = set()
    for path, _ in leaves:
        for split, _ in path:
            if split.feature == feature and not split.members:
                thresholds.add(split.threshold)
    return list(thresholds)


def _table_shape(axes: TableAxes) -> list[int]:
    return [len(bands.values) for bands in axes.values()]


def _cell_effects(axes: TableAxes, leaves: Leaves) -> Array:
    """Return, for each cell of a table, the sum of the leaves that it reaches."""
    effects = np.zeros(_table_shape(axes))
    for path, value in leaves:
        reaches_leaf = {j: np.ones(len(bands.values), bool) for j, bands in axes.items()}
        for split, is_left in path:
            reaches_leaf[split.feature] &= _goes_left(split, axes[split.feature]) == is_left
        effects[np.ix_(*reaches_leaf.values())] += value
    return effects


def _goes_left(split: Node, bands: Bands) -> Array:
    """Tell, for each band, whether a split sends it left."""
    values = bands.values
    if split.members:
        goes_left = np.isin(values, split.members)
    else:
        is_special = np.isin(values, bands.feature.special)
        special_left = np.isin(values, split.special_left or ())
        goes_left = np.where(is_special, special_left, values <= split.threshold)
    goes_left[-1] = split.default_left  # the last band is missing
    return goes_left


def _cells_of_rows(axes: TableAxes, data: Array) -> tuple[Array, ...]:
    """Return each row's band along each axis of a table."""
    return tuple(bands.index_of(data[j]) for j, bands in axes.items())


def _cell_exposures(axes: TableAxes, data: Array, row_exposures: Array) -> Array:
    shape = _table_shape(axes)
    cells = np.ravel_multi_index(_cells_of_rows(axes, data), shape)
    return np.bincount(cells, row_exposures, minlength=np.prod(shape)).reshape(shape)


def _base_values(axes: dict[Term, TableAxes], exposures: dict[Term, Array]) -> dict[int, Array]:
    """Return, as an array of one, a value in each feature's band with the most exposure."""
    base_values = {}
    for term in axes:
        if len(term) == 1:
            (j,) = term
            base_band = exposures[term].argmax()
            base_values[j] = axes[term][j].values[[base_band]]
    return base_values


def _zero_base_levels(
    effects: dict[Term, Array], axes: dict[Term, TableAxes], base_values: dict[int, Array]
) -> float:
    """Make every table 0 along its base levels, in place. Return what that adds to the base score.

    No prediction changes. With base levels a and b, a pair's table f becomes

        f(x, y) - f(x, b) - f(a, y) + f(a, b)

    and the two features' own tables take up the difference. Each of those, g, then becomes
    g(x) - g(a), and the base score takes up g(a).
    """
    pairs = [term for term in effects if len(term) == 2]
    for pair in pairs:
        for axis, j in enumerate(pair):
            other_axis = 1 - axis
            other = pair[other_axis]
            other_base = axes[pair][other].index_of(base_values[other])
            at_other_base = effects[pair].take(other_base, axis=other_axis)
            effects[pair] -= at_other_base
            # The feature's own table has finer bands, each within one band of the pair's.
            enclosing_bands = axes[pair][j].index_of(axes[(j,)][j].values)
            effects[(j,)] += at_other_base.ravel()[enclosing_bands]

    total = 0.0
    for j, base_value in base_values.items():
        base_band = axes[(j,)][j].index_of(base_value)
        base_effect = effects[(j,)][base_band].item()
        effects[(j,)] -= base_effect
        total += base_effect
    return total
