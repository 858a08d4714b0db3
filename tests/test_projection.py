"""The projection onto a tree's leaf order, against the definition and a general solver."""

import itertools

import numpy as np
import pytest
from scipy.optimize import isotonic_regression, nnls

from cases import fit, random_fit
from monoboost._core.binning.bin_mapper import BinMapper
from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.leaves.options import RefitOptions
from monoboost._core.leaves.refit import Refitter
from monoboost._core.loss.gradients import Gradients
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._core.tree.stored import members_by_node


def boxes(tree, grids, bin_specs):
    """For each leaf and feature: which values of the feature's grid its box holds."""
    found = {}
    members, special_left = members_by_node(tree)
    waiting = [(0, [np.ones(len(grid), bool) for grid in grids])]
    while waiting:
        at, box = waiting.pop()
        node = tree.nodes[at]
        if node["left"] < 0:
            found[at] = box
            continue
        j, x = node["feature"], grids[node["feature"]]
        left = np.isin(x, members[at]) if members[at] else x <= node["threshold"]
        if not members[at]:
            left = np.where(
                np.isin(x, bin_specs[j].special), np.isin(x, special_left[at] or ()), left
            )
        left[np.isnan(x)] = node["default_left"]
        for child, side in enumerate((left, ~left), node["left"]):
            waiting.append((child, [*box[:j], box[j] & side, *box[j + 1 :]]))
    return found


def grid_of(tree, bin_spec):
    """A value for every way in which the tree can treat a feature."""
    if bin_spec.n_levels:
        return np.append(np.arange(bin_spec.n_levels), np.nan)
    cuts = [*tree.nodes["threshold"][tree.nodes["feature"] == bin_spec.feature], *bin_spec.special]
    with np.errstate(over="ignore"):
        beside = [*np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)]
    return np.unique([np.inf, np.nan, *cuts, *beside])


def ordered_pairs(tree, bin_specs, directions):
    """Every (low, high) of two leaves that overlap in all features but a constrained one."""
    grids = [grid_of(tree, bin_spec) for bin_spec in bin_specs]
    pairs = []
    for (a, one), (b, other) in itertools.combinations(boxes(tree, grids, bin_specs).items(), 2):
        j, *more = [k for k in range(len(grids)) if not (one[k] & other[k]).any()]
        ordinary = ~np.isnan(grids[j]) & ~np.isin(grids[j], bin_specs[j].special)
        ones, others = grids[j][one[j] & ordinary], grids[j][other[j] & ordinary]
        if directions[j] and not more and len(ones) and len(others):
            pairs.append((a, b) if (ones[0] < others[0]) == (directions[j] > 0) else (b, a))
    return pairs


def nearest_in_order(targets, weights, pairs):
    """Solve the dual problem, which is non-negative least squares."""
    if not pairs:
        return targets
    differences = np.zeros((len(targets), len(pairs)))
    for k, (low, high) in enumerate(pairs):
        differences[[low, high], k] = 1, -1
    root = np.sqrt(weights)
    return targets - differences @ nnls(differences / root[:, None], targets * root)[0] / weights


def refitter_without_noise(bin_specs, directions):
    """A refitter of one row. Its gradients are never set, so it takes no split for chance."""
    pool = ThreadPool(1)
    mapper = BinMapper(bin_specs)
    binned = BinnedMatrix.over(BinnedMatrix.room(mapper, 1), 1, mapper, pool)
    gradients = Gradients(1, RowWeights(None, 1), False, pool)
    options = RefitOptions(learning_rate=1, reg_alpha=0, reg_lambda=0)
    return Refitter(binned, gradients, np.array(directions, np.int8), options)


def projected(tree, bin_specs, directions, targets, weights):
    """Without noise, tempering a new tree only projects its values, weighted by their covers."""
    tree = tree.combined(1, tree, 0)  # a copy
    tree.nodes["value"] = targets
    tree.nodes["cover"] = weights
    refitter_without_noise(bin_specs, directions).temper(tree, chance=1)
    return tree.nodes["value"]


def first_tree(model):
    return model._state.trees.split()[0], model._state.schema.bin_specs()


@pytest.mark.parametrize("seed", range(160))
def test_is_the_nearest_point_that_is_exactly_in_order(seed):
    fixed = {"n_estimators": 1, "max_depth": 2 + seed % 5, "min_split_gain": 0, "monotone": None}
    X, y, weight, options = random_fit(seed, **fixed)
    tree, bin_specs = first_tree(fit(X, y, weight, **options))
    rng = np.random.default_rng(seed)
    directions = [0 if bin_spec.n_levels else rng.choice([-1, 1, 1, 0]) for bin_spec in bin_specs]
    leaves = tree.nodes["left"] < 0
    targets = rng.normal(size=len(leaves)).round([9, 0][seed % 4 == 0]) * leaves
    weights = rng.lognormal(0, seed % 3, len(leaves))
    pairs = ordered_pairs(tree, bin_specs, directions)
    values = projected(tree, bin_specs, directions, targets, weights)
    assert all(values[low] <= values[high] for low, high in pairs)
    np.testing.assert_allclose(values, nearest_in_order(targets, weights, pairs), atol=1e-9)


@pytest.fixture(scope="module")
def deep_tree():
    X = np.random.default_rng(0).random((3000, 5))
    tree, bin_specs = first_tree(fit(X, np.sin(9 * X).sum(axis=1), n_estimators=1, max_depth=9))
    return tree, bin_specs, ordered_pairs(tree, bin_specs, [1, -1, 1, 1, 0])


@pytest.mark.parametrize("spread", [1e-16, 1e-13, 1])
def test_violations_as_small_as_rounding_error_are_mended(deep_tree, spread):
    tree, bin_specs, pairs = deep_tree
    rng = np.random.default_rng(0)
    targets = 0.1 + spread * rng.normal(size=len(tree.nodes))
    values = projected(
        tree, bin_specs, [1, -1, 1, 1, 0], targets, rng.lognormal(0, 12, len(targets))
    )
    assert any(targets[low] > targets[high] for low, high in pairs)
    assert all(values[low] <= values[high] for low, high in pairs)


def test_values_in_order_stay_as_they_are():
    X = np.random.default_rng(0).random((3000, 3))
    model = fit(X, X.prod(axis=1), n_estimators=1, max_depth=9, monotone=[1, 1, 0])
    tree, bin_specs = first_tree(model)
    values = projected(tree, bin_specs, [1, 1, 0], tree.nodes["value"], tree.nodes["cover"])
    assert (values == tree.nodes["value"]).all()


def test_a_chain_of_thousands_of_leaves_is_isotonic_regression():
    x, rng = np.arange(8000.0), np.random.default_rng(0)
    options = {"n_estimators": 1, "max_depth": 30, "reg_lambda": 0, "tree_method": "exact"}
    tree, bin_specs = first_tree(fit(x[:, None], x, **options))
    values = tree.nodes["value"]
    leaves = sorted(np.flatnonzero(tree.nodes["left"] < 0), key=values.__getitem__)
    targets, weights = values + rng.normal(0, 50, len(values)), rng.uniform(1, 9, len(values))
    expected = isotonic_regression(targets[leaves], weights=weights[leaves]).x
    assert len(leaves) == 8000
    found = projected(tree, bin_specs, [1], targets, weights)
    np.testing.assert_allclose(found[leaves], expected, atol=1e-8)
