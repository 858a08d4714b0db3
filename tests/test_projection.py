"""The projection onto a tree's leaf order, against the definition and a general solver."""

import itertools

import numpy as np
import pytest
from scipy.optimize import isotonic_regression, nnls

from cases import fit, random_fit
from monoboost._core.projection import Projection


def boxes(tree, n_features):
    """Each leaf's (above, up to, holds missing) in every feature; above is None if unbounded."""
    found, waiting = {}, [(0, [(None, np.inf, True)] * n_features)]
    while waiting:
        at, box = waiting.pop()
        node = tree[at]
        if node["left"] < 0:
            found[at] = box
            continue
        (low, high, missing), cut = box[node["feature"]], node["threshold"]
        sides = (
            (low, min(high, cut), missing and node["default_left"]),
            (cut if low is None else max(low, cut), high, missing and not node["default_left"]),
        )
        for child, side in enumerate(sides, node["left"]):
            waiting.append((child, [*box[: node["feature"]], side, *box[node["feature"] + 1 :]]))
    return found


def share_a_value(a, b):
    return all(low is None or low < min(a[1], b[1]) for low in (a[0], b[0]))


def ordered_pairs(tree, directions):
    """Every (low, high) of two leaves that overlap in all features but a constrained one."""
    pairs = []
    for (a, one), (b, other) in itertools.combinations(boxes(tree, len(directions)).items(), 2):
        for j in np.flatnonzero(directions):
            rest = [(p, q) for k, (p, q) in enumerate(zip(one, other, strict=True)) if k != j]
            ordinary = share_a_value(one[j], one[j]) and share_a_value(other[j], other[j])
            if ordinary and all(share_a_value(p, q) or (p[2] and q[2]) for p, q in rest):
                pairs.append((a, b) if (one[j][1] < other[j][1]) == (directions[j] > 0) else (b, a))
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


def projected(tree, directions, targets, weights):
    tree = tree.copy()
    tree["value"] = targets
    Projection(np.array(directions, np.int8)).project(tree, weights)
    return tree["value"]


def first_tree(model):
    return model._contents.trees.split()[0]


@pytest.mark.parametrize("seed", range(120))
def test_is_the_nearest_point_that_is_exactly_in_order(seed):
    fixed = {"n_estimators": 1, "max_depth": 2 + seed % 5, "min_split_gain": 0, "monotone": None}
    X, y, weight, options = random_fit(seed, **fixed)
    tree, rng = first_tree(fit(X, y, weight, **options)), np.random.default_rng(seed)
    directions = rng.choice([-1, 1, 1, 0], X.shape[1])
    targets = rng.normal(size=len(tree)).round([9, 0][seed % 4 == 0]) * (tree["left"] < 0)
    weights = rng.lognormal(0, seed % 3, len(tree))
    values, pairs = projected(tree, directions, targets, weights), ordered_pairs(tree, directions)
    assert all(values[low] <= values[high] for low, high in pairs)
    np.testing.assert_allclose(values, nearest_in_order(targets, weights, pairs), atol=1e-9)


@pytest.fixture(scope="module")
def deep_tree():
    X = np.random.default_rng(0).random((3000, 5))
    tree = first_tree(fit(X, np.sin(9 * X).sum(axis=1), n_estimators=1, max_depth=9))
    return tree, ordered_pairs(tree, [1, -1, 1, 1, 0])


@pytest.mark.parametrize("spread", [1e-16, 1e-13, 1])
def test_violations_as_small_as_rounding_error_are_mended(deep_tree, spread):
    (tree, pairs), rng = deep_tree, np.random.default_rng(0)
    targets = 0.1 + spread * rng.normal(size=len(tree))
    values = projected(tree, [1, -1, 1, 1, 0], targets, rng.lognormal(0, 12, len(tree)))
    assert any(targets[low] > targets[high] for low, high in pairs)
    assert all(values[low] <= values[high] for low, high in pairs)


def test_values_in_order_stay_as_they_are():
    X = np.random.default_rng(0).random((3000, 3))
    tree = first_tree(fit(X, X.prod(axis=1), n_estimators=1, max_depth=9, monotone=[1, 1, 0]))
    assert (projected(tree, [1, 1, 0], tree["value"], tree["cover"]) == tree["value"]).all()


def test_a_chain_of_thousands_of_leaves_is_isotonic_regression():
    x, rng = np.arange(8000.0), np.random.default_rng(0)
    options = {"n_estimators": 1, "max_depth": 30, "reg_lambda": 0, "tree_method": "exact"}
    tree = first_tree(fit(x[:, None], x, **options))
    ends = {leaf: box[0][1] for leaf, box in boxes(tree, 1).items()}
    leaves = sorted(ends, key=ends.get)
    targets, weights = tree["value"] + rng.normal(0, 50, len(tree)), rng.uniform(1, 9, len(tree))
    expected = isotonic_regression(targets[leaves], weights=weights[leaves]).x
    assert len(leaves) == 8000
    np.testing.assert_allclose(projected(tree, [1], targets, weights)[leaves], expected, atol=1e-8)
